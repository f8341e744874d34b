<tool id="pygpu_graph_paths" name="pygpu graph paths" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds the shortest paths between all vertices</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network)
pygpu graph paths @NETWORK@ $options($unweighted, $sources, $targets, $routes)
#if $save_closeness
    --closeness closeness.tsv
#end if
-o out.tsv @COMPUTING@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <expand macro="switch" argument="--unweighted" label="Every edge weighs 1"/>
        <repeat name="sources" title="Source" help="With none, every vertex.">
            <expand macro="text" argument="--from" label="Name"/>
        </repeat>
        <repeat name="targets" title="Target" help="With none, every vertex.">
            <expand macro="text" argument="--to" label="Name"/>
        </repeat>
        <expand macro="switch" argument="--routes" label="Also write each route's vertices"/>
        <param name="save_closeness" argument="--closeness" type="boolean" label="Also write each vertex's closeness"/>
    </inputs>
    <outputs>
        <data name="distances" format="tabular" from_work_dir="out.tsv" label="${tool.name} on ${on_string}: distances"/>
        <data name="closeness" format="tabular" from_work_dir="closeness.tsv" label="${tool.name} on ${on_string}: closeness">
            <filter>save_closeness</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="network" value="network.tsv" ftype="tabular"/>
            <repeat name="sources">
                <param name="from" value="gene1"/>
            </repeat>
            <repeat name="targets">
                <param name="to" value="gene7"/>
            </repeat>
            <param name="routes" value="true"/>
            <param name="save_closeness" value="true"/>
            <expand macro="has" output="distances" text="gene1\tgene7\t11.9\tgene1,gene2,gene6,gene7">
                <has_n_lines n="2"/>
            </expand>
            <expand macro="has" output="closeness" text="gene40\t39\t"/>
        </test>
    </tests>
    <help><![CDATA[
Finds the exact distance between every two vertices of a weighted network.

**Output**

A table of source, target and distance, where inf means that there is no route. 1,000 vertices give 999,000 lines, so name
sources or targets in a large network.
    ]]></help>
    <expand macro="citations" doi="10.1145/367766.368168"/>
</tool>
