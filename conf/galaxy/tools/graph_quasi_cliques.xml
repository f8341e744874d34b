<tool id="pygpu_graph_quasi_cliques" name="pygpu graph quasi-cliques" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds sets in which most vertices are joined</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network)
pygpu graph quasi-cliques $options($gamma, $min_size) @SETS@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <param argument="--gamma" type="text" value="0.9" optional="false" label="Share of the others that each member is joined to" help="From 0.5 to 1, as a decimal or a fraction such as 2/3."/>
        <param argument="--min-size" type="integer" min="1" value="10" label="Fewest vertices"/>
        <expand macro="sets"/>
    </inputs>
    <expand macro="set_outputs"/>
    <tests>
        <test expect_num_outputs="3">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <param name="gamma" value="4/5"/>
            <expand macro="has" output="sets" text="^A1\tA10\tA2\tA3\tA4\tA5\tA6\tA7\tA8\tA9\n"/>
        </test>
    </tests>
    <help><![CDATA[
Lists the maximal quasi-cliques of a network, such as protein complexes in which some interactions were missed. The work grows
steeply as the share or the size falls, so start high.

@SETS_HELP@
    ]]></help>
    <citations>
        <expand macro="own_citation"/>
        <citation type="bibtex">@inproceedings{quick, author = {Liu, Guimei and Wong, Limsoon}, title = {Effective Pruning Techniques for Mining Quasi-Cliques}, booktitle = {ECML PKDD}, pages = {33--49}, year = {2008}}</citation>
    </citations>
</tool>
