<toolbox tool_path="${tool_conf_dir}/tools">
    <section id="getext" name="Get Data">
        <tool file="${model_tools_path}/bundled/data_source/upload.xml"/>
    </section>
    <section id="pygpu_reads" name="Reads and genomes">
        <tool file="qc.xml"/>
        <tool file="map.xml"/>
        <tool file="depth.xml"/>
        <tool file="methylation.xml"/>
        <tool file="snpmap.xml"/>
        <tool file="report.xml"/>
    </section>
    <section id="pygpu_sequences" name="Sequence alignment">
        <tool file="align.xml"/>
        <tool file="search.xml"/>
        <tool file="consensus.xml"/>
    </section>
    <section id="pygpu_networks" name="Networks">
        <tool file="graph_cliques.xml"/>
        <tool file="graph_quasi_cliques.xml"/>
        <tool file="graph_plexes.xml"/>
        <tool file="graph_match.xml"/>
        <tool file="graph_motifs.xml"/>
        <tool file="graph_frequent.xml"/>
        <tool file="graph_paths.xml"/>
    </section>
</toolbox>
