<tool id="pygpu_align" name="pygpu align" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>aligns pairs of DNA or protein sequences exactly</description>
    <macros>
        <import>macros_sequences.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('sequences', $queries, $targets)
pygpu align sequences/*/* $options($mode, $all_pairs, $band, $score_only, $scoring, $view) -o out.txt @COMPUTING@
    ]]></command>
    <inputs>
        <param name="queries" type="data" format="@SEQUENCES@" label="Queries"/>
        <param name="targets" type="data" format="@SEQUENCES@" label="Targets"/>
        <expand macro="switch" argument="--all-pairs" label="Align every query with every target" help="Otherwise the first with the first, and so on."/>
        <param argument="--mode" type="select" label="Alignment">
            <option value="local" selected="true">Local (Smith-Waterman)</option>
            <option value="global">Global (Needleman-Wunsch)</option>
            <option value="semiglobal">Global, with free gaps at the ends</option>
        </param>
        <param argument="--band" type="integer" min="0" optional="true" label="Band, in diagonals" help="It saves time on long, similar sequences. If empty, there is none."/>
        <expand macro="switch" argument="--score-only" label="Write only the scores" help="Only for the table."/>
        <expand macro="scoring"/>
    </inputs>
    <outputs>
        <expand macro="alignments" label="alignments"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="queries" value="queries.fa" ftype="fasta"/>
            <param name="targets" value="proteins.fa" ftype="fasta"/>
            <param name="all_pairs" value="true"/>
            <section name="scoring">
                <param name="matrix" value="BLOSUM62"/>
            </section>
            <expand macro="has" output="table" text="query1\tprotein1\t870\t0\t187\t10\t200\t50M3D137M">
                <has_n_lines n="26"/>
            </expand>
        </test>
        <test expect_num_outputs="1">
            <param name="queries" value="queries.fa" ftype="fasta"/>
            <param name="targets" value="proteins.fa" ftype="fasta"/>
            <param name="view" value="true"/>
            <output name="table" ftype="txt">
                <assert_contents>
                    <has_text text="||||||"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
Finds the best alignment of each pair, with affine gaps and no heuristic. A sequence may have 250,000 letters. Only the given
strand is aligned; *pygpu search* tries both.

**Output**

A table of query, target, score, the start and end in each (from 0, with the end left out) and the CIGAR.
    ]]></help>
    <expand macro="citations" doi="10.1016/0022-2836(82)90398-9"/>
</tool>
