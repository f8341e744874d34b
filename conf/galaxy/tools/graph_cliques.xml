<tool id="pygpu_graph_cliques" name="pygpu graph cliques" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds sets in which all vertices are joined</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network)
pygpu graph cliques $options($min_size, $size) @SETS@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <param argument="--min-size" type="integer" min="1" value="2" label="Fewest vertices"/>
        <param argument="--size" type="integer" min="1" optional="true" label="Or all cliques of exactly so many vertices, maximal or not"/>
        <expand macro="sets"/>
    </inputs>
    <expand macro="set_outputs"/>
    <tests>
        <test expect_num_outputs="3">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <param name="min_size" value="6"/>
            <expand macro="has" output="sets" text="B1\tB2\tB3\tB4\tB5\tB6\tB7\tB8"/>
            <expand macro="has" output="report" text="interactions"/>
        </test>
        <test expect_num_outputs="1">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <param name="size" value="8"/>
            <conditional name="result">
                <param name="kind" value="count"/>
            </conditional>
            <expand macro="has" output="sets" text="^1\n"/>
        </test>
    </tests>
    <help><![CDATA[
Lists the maximal cliques of a network: the sets in which every two vertices are joined, and to which none can be added.

@SETS_HELP@
    ]]></help>
    <expand macro="citations" doi="10.1145/362342.362367"/>
</tool>
