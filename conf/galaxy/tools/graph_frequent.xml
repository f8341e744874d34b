<tool id="pygpu_graph_frequent" name="pygpu graph frequent" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds the labelled patterns that are frequent in a network</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network) @LINK_LABELS@
pygpu graph frequent @NETWORK@ @LABELS@ $options($support, $max_edges) -o out.tsv @COMPUTING@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <expand macro="labels"/>
        <param argument="--support" type="integer" min="1" value="100" label="Least support"/>
        <param argument="--max-edges" type="integer" min="1" value="4" label="Most edges in a pattern" help="The patterns grow several times over with each edge."/>
    </inputs>
    <outputs>
        <data name="patterns" format="tabular" from_work_dir="out.tsv" label="${tool.name} on ${on_string}: patterns"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <conditional name="labels">
                <param name="source" value="table"/>
                <param name="table" value="classes.tsv" ftype="tabular"/>
            </conditional>
            <param name="support" value="45"/>
            <param name="max_edges" value="2"/>
            <expand macro="has" output="patterns" text="1:kinase-2:scaffold,2:scaffold-3:receptor\t3\t2\t46"/>
        </test>
    </tests>
    <help><![CDATA[
Finds the connected patterns whose support is high enough. The support is the minimum image: for each of a pattern's vertices,
count the different vertices that match it, and take the least.

**Output**

A table of each pattern, its vertices, its edges and its support.
    ]]></help>
    <expand macro="citations" doi="10.14778/2732286.2732289"/>
</tool>
