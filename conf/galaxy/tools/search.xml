<tool id="pygpu_search" name="pygpu search" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds each query's best hits by exact Smith-Waterman</description>
    <macros>
        <import>macros_sequences.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('sequences', $queries, $database)
pygpu search sequences/*/* $options($top, $evalue, $strand, $columns, $scoring, $view, $more) -o out.txt @COMPUTING@
    ]]></command>
    <inputs>
        <param name="queries" type="data" format="@SEQUENCES@" label="Queries"/>
        <param name="database" type="data" format="@SEQUENCES@" label="Database"/>
        <param argument="--top" type="integer" min="1" optional="true" label="Most hits for each query" help="If empty, all that pass the E-value below; with no E-value either, 10."/>
        <param argument="--evalue" type="float" min="0" optional="true" label="Highest E-value" help="If empty, there is no limit."/>
        <param argument="--strand" type="select" label="Strands of a DNA query">
            <option value="both" selected="true">Both</option>
            <option value="plus">Plus</option>
            <option value="minus">Minus</option>
        </param>
        <expand macro="text" argument="--columns" label="Columns" help="BLAST's names, such as: std qlen slen. If empty, its usual twelve. Only for the table."/>
        <expand macro="scoring"/>
        <expand macro="more" title="Settings for repeats">
            <param argument="--composition" type="boolean" truevalue="" falsevalue="--no-composition" checked="true" label="Correct for biased composition and repeats" help="Without it, unrelated sequences that share a repeat get low E-values. Turn it off to look for a repeat itself."/>
        </expand>
    </inputs>
    <outputs>
        <expand macro="alignments" label="hits"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="queries" value="queries.fa" ftype="fasta"/>
            <param name="database" value="proteins.fa" ftype="fasta"/>
            <param name="top" value="1"/>
            <param name="columns" value="qseqid sseqid evalue"/>
            <expand macro="has" output="table" text="query5\tprotein5\t">
                <has_n_lines n="5"/>
                <has_n_columns n="3"/>
            </expand>
        </test>
    </tests>
    <help><![CDATA[
Scores each query against every sequence of a DNA or protein database, so it misses no hit that BLAST's seeds would. The
database is a plain FASTA dataset, and needs no index.

**Output**

BLAST's table: query, target, percent identity, length, mismatches, gaps, the start and end in each, E-value and bit score.
Hits come by query, and then by falling bit score.
    ]]></help>
    <expand macro="citations" doi="10.1016/0022-2836(81)90087-5"/>
</tool>
