<tool id="pygpu_map" name="pygpu map" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>maps reads to a sorted, duplicate-marked BAM</description>
    <macros>
        <import>macros_genomes.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
@LINK_REFERENCE@
@LINK_READS@
pygpu map reference/*/* @READS@
#if $cleaning.wanted == 'yes'
    --qc $options($cleaning.adapters, $cleaning.cutting, $cleaning.filters) #echo $cleaning.adapters.poly_g or ''#
#end if
$options($bisulfite, $advanced) -o out.bam @COMPUTING@
    ]]></command>
    <inputs>
        <expand macro="reference"/>
        <expand macro="reads">
            <token name="options">
                <option value="lanes">Paired, in a list of one sample's lanes</option>
            </token>
            <when value="lanes">
                <param name="lanes" type="data_collection" collection_type="list:paired" format="@FASTQ@" label="Lanes" help="Each becomes a read group of one BAM."/>
            </when>
        </expand>
        <expand macro="sample" help="If empty, the input's name. It cannot have letters such as ü, which BAM forbids."/>
        <conditional name="cleaning">
            <param name="wanted" argument="--qc" type="select" label="Trim and filter the reads first">
                <option value="yes" selected="true">Yes, as pygpu qc does</option>
                <option value="no">No, they are clean</option>
            </param>
            <when value="yes">
                <expand macro="cleaning"/>
            </when>
            <when value="no"/>
        </conditional>
        <param argument="--bisulfite" type="select" optional="true" label="Bisulfite or EM-seq library" help="Leave this empty for ordinary DNA.">
            <option value="auto">Find its kind from the reads</option>
            <option value="directional">Directional</option>
            <option value="pbat">PBAT</option>
            <option value="non-directional">Non-directional</option>
        </param>
        <section name="advanced" title="Advanced">
            <param argument="--mark-duplicates" type="boolean" truevalue="" falsevalue="--no-mark-duplicates" checked="true" label="Mark duplicates"/>
            <param argument="--multi-mappers" type="select" label="A read with several best places gets">
                <option value="best" selected="true">One of them</option>
                <option value="unique">None</option>
                <option value="all">All, as secondary records</option>
            </param>
            <repeat name="groups" title="Read group" help="One for each lane, in order. With none, they are named after the sample.">
                <expand macro="text" argument="--read-group" label="Header line" help="Such as @RG\tID:a\tLB:b"/>
            </repeat>
            <expand macro="switch" argument="--rrbs" label="The bisulfite library is RRBS"/>
            <expand macro="text" argument="--rrbs-site" label="RRBS: the enzyme's site, with a dash at the cut" help="This and the next need the switch above. If empty, C-CGG."/>
            <expand macro="text" argument="--rrbs-sizes" label="RRBS: the fragments' sizes" help="If empty, 40-220."/>
            <expand macro="phred"/>
        </section>
    </inputs>
    <outputs>
        <data name="alignments" format="bam" from_work_dir="out.bam" label="${tool.name} on ${on_string}: alignments">
            <expand macro="build"/>
        </data>
        <expand macro="report" stem="out.mapping"/>
        <data name="qc_metrics" format="json" from_work_dir="out.mapping.qc.json" label="${tool.name} on ${on_string}: metrics of trimming">
            <filter>cleaning['wanted'] == 'yes'</filter>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="4">
            <expand macro="test_genome"/>
            <expand macro="test_pair" name="liver" stem="reads"/>
            <conditional name="cleaning">
                <param name="wanted" value="yes"/>
                <section name="adapters">
                    <repeat name="first">
                        <param name="adapter_sequence" value="CTGTCTCTTATACACATCT"/>
                    </repeat>
                </section>
                <section name="cutting">
                    <param name="trim_front1" value="5"/>
                </section>
            </conditional>
            <output name="alignments" ftype="bam">
                <metadata name="dbkey" value="tiny1"/>
            </output>
            <expand macro="has" output="metrics" text="&quot;mapped&quot;: 158"/>
            <expand macro="has" output="qc_metrics" text="liver"/>
            <assert_command>
                <has_text text="--adapter-sequence CTGTCTCTTATACACATCT"/>
                <has_text text="--trim-front1 5"/>
            </assert_command>
        </test>
        <test expect_num_outputs="3">
            <conditional name="reference">
                <param name="source" value="history"/>
                <param name="fasta" value="genome.fa" ftype="fasta"/>
            </conditional>
            <conditional name="reads">
                <param name="layout" value="two"/>
                <param name="first" value="bisulfite_R1.fastq.gz" ftype="fastqsanger.gz"/>
                <param name="second" value="bisulfite_R2.fastq.gz" ftype="fastqsanger.gz"/>
            </conditional>
            <conditional name="cleaning">
                <param name="wanted" value="no"/>
            </conditional>
            <param name="bisulfite" value="auto"/>
            <expand macro="has" output="metrics" text="directional"/>
        </test>
    </tests>
    <help><![CDATA[
Maps short reads of up to 1,000 bases to a genome, with BWA-MEM's scores. It sorts them and marks duplicates by Picard's rule,
so the BAM is ready for a variant caller, *pygpu depth* or *pygpu methylation*. The genome needs no index.

The BAM has every read. One that fails the filters has the flag 0x200, so variant callers, *pygpu depth* and *pygpu methylation*
leave it out. It is mapped like the others, unless trimming leaves too little of it, and its mate still counts.

It does not align across introns, so it is not for RNA-seq.

**Outputs**

- The alignments, as BAM.
- A report, and its metrics for *pygpu report*.
    ]]></help>
    <expand macro="citations" doi="10.48550/arXiv.1303.3997"/>
</tool>
