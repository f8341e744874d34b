<tool id="pygpu_graph_motifs" name="pygpu graph motifs" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>counts small subgraphs, and scores them against shuffles</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network)
pygpu graph motifs @NETWORK@ $options($size, $shuffles, $seed) -o out.tsv @COMPUTING@ @DRAW@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <param argument="--size" type="integer" min="3" max="5" value="3" label="Vertices in a motif" help="In a directed network, 3 or 4."/>
        <param argument="--shuffles" type="integer" min="0" max="100000" value="0" label="Shuffled networks to compare with" help="1,000 is usual. With 0, there are only counts."/>
        <param argument="--seed" type="integer" min="0" value="0" label="Seed of the shuffles"/>
    </inputs>
    <outputs>
        <data name="motifs" format="tabular" from_work_dir="out.tsv" label="${tool.name} on ${on_string}: motifs"/>
        <expand macro="report" stem="out"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <param name="shuffles" value="20"/>
            <expand macro="has" output="motifs" text="triangle\t[-,1-3]+\t223\t"/>
            <expand macro="has" output="report" text="triangle"/>
        </test>
    </tests>
    <help><![CDATA[
Counts a network's connected subgraphs by their pattern. Shuffles keep each vertex's degree, and show which patterns are
commoner than chance. For directed motifs such as the feed-forward loop, choose *Directed* under *Reading the network*.

**Outputs**

- A table of each pattern and its count; with shuffles, also their mean and standard deviation, z and p.
- A report that draws the top motifs, and its metrics for *pygpu report*.
    ]]></help>
    <expand macro="citations" doi="10.1126/science.298.5594.824"/>
</tool>
