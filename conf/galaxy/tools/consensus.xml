<tool id="pygpu_consensus" name="pygpu consensus" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds the consensus of each group of reads</description>
    <macros>
        <import>macros_sequences.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('reads', *$reads)
pygpu consensus reads/*/* $options($group_by, $mode, $advanced, $more)
#if $save_msa
    --msa msa.fa
#end if
#if $save_gfa
    --gfa graph.gfa
#end if
-o out.fa @COMPUTING@
    ]]></command>
    <inputs>
        <param name="reads" type="data" format="@SEQUENCES@" multiple="true" label="Reads" help="Each dataset is a group. Its reads may be of both strands."/>
        <expand macro="text" argument="--group-by" label="Or group the reads by their names, up to the last such mark" help="With /, the read run/17/3 is in the group run/17."/>
        <param argument="--mode" type="select" label="Alignment">
            <option value="global" selected="true">Global, for reads with the same ends</option>
            <option value="semiglobal">Global, with free gaps at the ends</option>
            <option value="local">Local</option>
        </param>
        <param name="save_msa" argument="--msa" type="boolean" label="Also write the multiple alignments"/>
        <param name="save_gfa" argument="--gfa" type="boolean" label="Also write the graphs"/>
        <section name="advanced" title="Advanced">
            <param argument="--match" type="integer" min="0" value="5" label="Score of equal letters"/>
            <param argument="--mismatch" type="integer" min="0" value="4" label="Penalty for unequal letters"/>
            <param argument="--gap-open" type="integer" min="0" value="2" label="Gap opening penalty"/>
            <param argument="--gap-extend" type="integer" min="0" value="6" label="Penalty for each letter of a gap"/>
            <expand macro="switch" argument="--no-band" label="Score every cell" help="Slower. It is for checking: the band widens by itself where a read needs it."/>
            <param argument="--qualities" type="boolean" truevalue="" falsevalue="--no-qualities" checked="true" label="Weigh letters by their qualities"/>
        </section>
        <expand macro="more" title="Settings for strands">
            <expand macro="switch" argument="--no-orient" label="Leave the reads as they are" help="Otherwise those of the other strand are turned onto that of their group's first read."/>
        </expand>
    </inputs>
    <outputs>
        <data name="consensus" format="fasta" from_work_dir="out.fa" label="${tool.name} on ${on_string}: consensus"/>
        <data name="msa" format="fasta" from_work_dir="msa.fa" label="${tool.name} on ${on_string}: multiple alignments">
            <filter>save_msa</filter>
        </data>
        <data name="gfa" format="gfa1" from_work_dir="graph.gfa" label="${tool.name} on ${on_string}: graphs">
            <filter>save_gfa</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="reads" value="amplicon.fastq" ftype="fastqsanger"/>
            <param name="save_msa" value="true"/>
            <param name="save_gfa" value="true"/>
            <expand macro="has" output="consensus" text="&gt;amplicon.*\nAGTAAAACCGTTTTACGCTACTTTCCATCTCCAAGTATTG"/>
            <expand macro="has" output="msa" text="amplicon consensus"/>
            <expand macro="has" output="gfa" text="consensus:amplicon"/>
        </test>
    </tests>
    <help><![CDATA[
Aligns each group of noisy DNA reads, such as those of one amplicon or one UMI, to a partial order graph, and takes the heaviest
path through it.

**Output**

FASTA with a record for each group, which is named after its dataset.
    ]]></help>
    <expand macro="citations" doi="10.1093/bioinformatics/18.3.452"/>
</tool>
