<tool id="pygpu_map" name="pygpu map" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>maps reads to a sorted, duplicate-marked BAM</description>
    <macros>
        <import>macros_genomes.xml</import>
        <token name="@SEQUENCES@">@FASTQ@,fasta,fasta.gz</token>
        <token name="@ALIGNMENTS@">unsorted.bam,qname_sorted.bam,qname_input_sorted.bam,bam,cram,sam</token>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
@LINK_REFERENCE@
@LINK_ALT@
@LINK_READS@
#set old = $more[0].cram_reference if $more else None
#set regions = $depth[0].depth_regions if $depth else None
$link('old', old) $link('regions', regions)
pygpu map reference/*/* @READS@
#if $reads.layout == 'single-end'
    --single-end
#end if
#if old
    --cram-reference old/*/*
#end if
#if $cleaning.wanted == 'yes'
    --qc $options($cleaning.adapters, $cleaning.cutting, $cleaning.filters) #echo $cleaning.adapters.poly_g or ''#
#end if
#if regions
    --depth --depth-regions regions/*/*
#elif $depth
    --depth $options($depth[0].depth_window)
#end if
$options($bisulfite, $advanced, $more, $aligning) @ALT@ -o out.bam @COMPUTING@
#if $depth
    && gzip -d out.windows.bed.gz
#end if
    ]]></command>
    <inputs>
        <expand macro="reference"/>
        <expand macro="reads" formats="@SEQUENCES@">
            <token name="options">
                <option value="lanes">Paired, in a list of one sample's lanes</option>
                <option value="single-end">Single, even if their names show pairs</option>
                <option value="alignments">In a BAM, CRAM or SAM dataset</option>
                <option value="alignment_lanes">In a list of one sample's BAM, CRAM or SAM datasets</option>
            </token>
            <when value="lanes">
                <param name="lanes" type="data_collection" collection_type="list:paired" format="@SEQUENCES@" label="Lanes" help="Each becomes a read group of one BAM."/>
            </when>
            <when value="single-end">
                <param name="first" type="data" format="@SEQUENCES@" label="Reads"/>
            </when>
            <when value="alignments">
                <param name="first" type="data" format="@ALIGNMENTS@" label="Reads" help="Unaligned or aligned, in any order. They keep their read groups, tags and sample."/>
            </when>
            <when value="alignment_lanes">
                <param name="lanes" type="data_collection" collection_type="list" format="@ALIGNMENTS@" label="Lanes" help="They keep their read groups, tags and sample."/>
            </when>
        </expand>
        <expand macro="sample" help="If empty, the one in a BAM's or CRAM's header, or the input's name. It cannot have letters such as ü, which BAM forbids."/>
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
        <expand macro="more" name="depth" title="Depth, as from pygpu depth">
            <param argument="--depth-window" type="integer" min="1" value="1000" label="Bases in a window"/>
            <param argument="--depth-regions" type="data" format="bed" optional="true" label="Regions to measure in place of windows"/>
        </expand>
        <expand macro="more" title="Settings for UMIs, comments and CRAM">
            <param argument="--umi" type="select" label="The UMIs are">
                <option value="auto" selected="true">Wherever they are found</option>
                <option value="name">At the end of the names</option>
                <option value="comment">In the comments</option>
                <option value="rx">In the tag RX</option>
                <option value="none">Not used</option>
            </param>
            <expand macro="switch" argument="--copy-comments" label="Keep all of each FASTQ comment" help="Its SAM tags are always kept."/>
            <param argument="--optical-distance" type="integer" min="0" max="100000" optional="true" label="Pixels between optical duplicates" help="If empty, 100, or 2500 on a patterned flow cell."/>
            <param argument="--cram-reference" type="data" format="fasta,fasta.gz" optional="true" label="For CRAM: the genome that it was made with" help="If empty, the reference genome."/>
        </expand>
        <expand macro="more" name="aligning" title="Settings of bwa mem">
            <param argument="--match" type="integer" min="1" max="10" value="1" label="Score of a match (-A)" help="It multiplies the defaults of the next five."/>
            <param argument="--mismatch" type="integer" min="1" max="100" optional="true" label="Penalty for a mismatch (-B)" help="If empty, 4."/>
            <param argument="--gap-open" type="integer" min="0" max="500" optional="true" label="Penalty for a gap (-O)" help="If empty, 6."/>
            <param argument="--gap-extend" type="integer" min="1" max="500" optional="true" label="Penalty for each base of a gap (-E)" help="If empty, 1."/>
            <param argument="--clip-penalty" type="integer" min="0" optional="true" label="Penalty for clipping an end (-L)" help="If empty, 5."/>
            <param argument="--min-score" type="integer" min="0" optional="true" label="Lowest score to be mapped (-T)" help="If empty, 30, or less for short reads."/>
            <expand macro="switch" argument="--soft-clip-supplementary" label="Keep all bases in supplementary records (-Y)"/>
            <expand macro="switch" argument="--split-as-secondary" label="Flag the further parts of a chimeric read as secondary (-M)"/>
            <expand macro="switch" argument="--five-prime-primary" label="A chimeric read's first part is its primary record (-5)" help="Hi-C needs this and the next two."/>
            <expand macro="switch" argument="--skip-rescue" label="Do not seek a mate near its partner (-S)"/>
            <expand macro="switch" argument="--skip-pairing" label="Place each mate on its own (-P)"/>
            <expand macro="text" argument="--insert-size" label="Insert sizes (-I)" help="MEAN[,SD[,MAX[,MIN]]], with a negative mean if the mates face outwards. If empty, they are learnt from the pairs."/>
        </expand>
        <expand macro="alt_contigs"/>
    </inputs>
    <outputs>
        <data name="alignments" format="bam" from_work_dir="out.bam" label="${tool.name} on ${on_string}: alignments">
            <expand macro="build"/>
        </data>
        <expand macro="report" stem="out.mapping"/>
        <data name="qc_metrics" format="json" from_work_dir="out.mapping.qc.json" label="${tool.name} on ${on_string}: metrics of trimming">
            <filter>cleaning['wanted'] == 'yes'</filter>
        </data>
        <expand macro="depth_outputs">
            <filter>depth</filter>
        </expand>
        <data name="depth_report" format="html" from_work_dir="out.depth.html" label="${tool.name} on ${on_string}: report on depth">
            <filter>depth</filter>
        </data>
        <data name="depth_metrics" format="json" from_work_dir="out.depth.json" label="${tool.name} on ${on_string}: metrics of depth">
            <filter>depth</filter>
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
        <test expect_num_outputs="4">
            <expand macro="test_alt_genome"/>
            <conditional name="reads">
                <param name="layout" value="alignments"/>
                <param name="first" value="reads.cram" ftype="cram"/>
            </conditional>
            <repeat name="more">
                <param name="cram_reference" value="genome.fa" ftype="fasta"/>
                <param name="optical_distance" value="0"/>
            </repeat>
            <expand macro="has" output="metrics" text="sample.: .liver."/>
            <assert_command>
                <has_text text="--optical-distance 0"/>
            </assert_command>
            <assert_stdout>
                <has_text text="1 ALT contig, such as other, by haplotypes.txt"/>
            </assert_stdout>
        </test>
        <test expect_num_outputs="4">
            <expand macro="test_genome"/>
            <conditional name="reads">
                <param name="layout" value="alignments"/>
                <param name="first" value="unaligned.bam" ftype="unsorted.bam"/>
            </conditional>
            <repeat name="aligning">
                <param name="match" value="2"/>
                <param name="mismatch" value="7"/>
                <param name="gap_open" value="0"/>
                <param name="gap_extend" value="3"/>
                <param name="clip_penalty" value="9"/>
                <param name="min_score" value="50"/>
                <param name="soft_clip_supplementary" value="true"/>
                <param name="split_as_secondary" value="true"/>
                <param name="five_prime_primary" value="true"/>
                <param name="skip_rescue" value="true"/>
                <param name="skip_pairing" value="true"/>
                <param name="insert_size" value="-3000,300"/>
            </repeat>
            <repeat name="alt_contigs">
                <param name="ignore_alt" value="true"/>
            </repeat>
            <expand macro="has" output="metrics" text="sample.: .unaligned."/>
            <assert_command>
                <has_text_matching expression="--match 2 +--mismatch 7 +--gap-open 0 +--gap-extend 3 +--clip-penalty 9 +--min-score 50 "/>
                <has_text_matching expression="--soft-clip-supplementary +--split-as-secondary +--five-prime-primary +--skip-rescue +--skip-pairing "/>
                <has_text_matching expression="--insert-size -3000,300 .*--ignore-alt"/>
            </assert_command>
        </test>
        <test expect_num_outputs="4">
            <expand macro="test_genome"/>
            <conditional name="reads">
                <param name="layout" value="alignment_lanes"/>
                <param name="lanes">
                    <collection type="list" name="runs">
                        <element name="old" value="reads.bam" ftype="bam"/>
                        <element name="new" value="unaligned.bam" ftype="unsorted.bam"/>
                    </collection>
                </param>
            </conditional>
            <expand macro="has" output="metrics" text="sample.: .liver."/>
            <assert_command>
                <not_has_text text="--sample"/>
            </assert_command>
            <assert_stdout>
                <has_text text="166 reads in"/>
            </assert_stdout>
        </test>
        <test expect_num_outputs="4">
            <expand macro="test_genome"/>
            <conditional name="reads">
                <param name="layout" value="single-end"/>
                <param name="first" value="umis.fasta" ftype="fasta"/>
            </conditional>
            <repeat name="more">
                <param name="umi" value="comment"/>
                <param name="copy_comments" value="true"/>
            </repeat>
            <expand macro="has" output="metrics" text="reads_with_umis.: 4"/>
            <assert_command>
                <has_text_matching expression="--sample umis .*--single-end .*--umi comment +--copy-comments"/>
            </assert_command>
            <assert_stdout>
                <has_text_matching expression="25.0+ % duplicates"/>
            </assert_stdout>
        </test>
        <test expect_num_outputs="9">
            <expand macro="test_genome"/>
            <expand macro="test_pair" name="liver" stem="reads"/>
            <repeat name="depth">
                <param name="depth_window" value="200"/>
            </repeat>
            <expand macro="has" output="windows" text="chrM\t7800\t8000\t"/>
            <expand macro="has" output="depth_metrics" text="counted_reads"/>
        </test>
        <test expect_num_outputs="9">
            <expand macro="test_genome"/>
            <expand macro="test_pair" name="liver" stem="reads"/>
            <repeat name="depth">
                <param name="depth_regions" value="genes.bed" ftype="bed"/>
            </repeat>
            <expand macro="has" output="ratios" text="chrM\t1000\t3000\tND1\t"/>
        </test>
    </tests>
    <help><![CDATA[
Maps short reads of up to 1,000 bases to a genome, with BWA-MEM's scores. It sorts them and marks duplicates by Picard's rule,
so the BAM is ready for a variant caller, *pygpu depth* or *pygpu methylation*. The genome needs no index.

The BAM has every read. One that fails the filters has the flag 0x200, so variant callers, *pygpu depth* and *pygpu methylation*
leave it out. It is mapped like the others, unless trimming leaves too little of it, and its mate still counts.

The reads may be FASTQ or FASTA, or BAM, CRAM or SAM, which may be aligned already. UMIs in their names, comments or RX tags
are found, and only copies of one molecule are marked as duplicates. A copy of a locus on an ALT contig does not lower a
read's mapping quality.

It does not align across introns, so it is not for RNA-seq.

**Outputs**

- The alignments, as BAM.
- A report, and its metrics for *pygpu report*.
- With *Depth* added to the form, the outputs that *pygpu depth* would make of the BAM, without reading it again.
    ]]></help>
    <expand macro="citations" doi="10.48550/arXiv.1303.3997"/>
</tool>
