<tool id="pygpu_graph_plexes" name="pygpu graph plexes" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds sets in which each vertex lacks few edges</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network)
pygpu graph plexes $options($k, $min_size) @SETS@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <param argument="-k" type="integer" min="1" value="2" label="k" help="Each member is joined to all but k of the set, itself included. 1 gives cliques."/>
        <param argument="--min-size" type="integer" min="1" value="10" label="Fewest vertices" help="At least 2k - 1."/>
        <expand macro="sets"/>
    </inputs>
    <expand macro="set_outputs"/>
    <tests>
        <test expect_num_outputs="3">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <conditional name="result">
                <param name="kind" value="list"/>
                <param name="gmt" value="true"/>
            </conditional>
            <expand macro="has" output="sets" text="^complex_1\tsize=10\tA1\tA10\tA2\tA3\tA4\tA5\tA6\tA7\tA8\tA9\n"/>
        </test>
    </tests>
    <help><![CDATA[
Lists the maximal k-plexes of a network, such as protein complexes in which some interactions were missed. The work grows
steeply as k rises or the size falls, so start with a small k and a large size.

@SETS_HELP@
    ]]></help>
    <expand macro="citations" doi="10.1080/0022250X.1978.9989883"/>
</tool>
