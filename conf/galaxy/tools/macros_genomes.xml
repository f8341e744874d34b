<macros>
    <import>macros.xml</import>

    <xml name="reference">
        <conditional name="reference">
            <param name="source" type="select" label="Take the reference genome from">
                <option value="history" selected="true">The history</option>
                <option value="table">This server's genomes</option>
            </param>
            <when value="history">
                <param name="fasta" type="data" format="fasta,fasta.gz" label="Reference genome"/>
            </when>
            <when value="table">
                <param name="genome" type="select" label="Reference genome">
                    <options from_data_table="all_fasta">
                        <filter type="sort_by" column="2"/>
                    </options>
                    <validator type="no_options" message="This server has no genomes. Take one from the history."/>
                </param>
            </when>
        </conditional>
    </xml>
    <token name="@LINK_REFERENCE@"><![CDATA[
#if $reference.source == 'history'
    $link('reference', $reference.fasta)
#else
    $link_as('reference', 0, $reference.genome.fields.path, str($reference.genome.fields.name))
#end if
    ]]></token>
    <xml name="alt_contigs">
        <expand macro="more" name="alt_contigs" title="Settings for ALT contigs">
            <param argument="--alt" type="data" format="txt,sam" optional="true" label="List of the ALT contigs" help="bwa's .alt file, or a name on each line. Without it, they are known by their usual names, or by the list beside this server's genome."/>
            <expand macro="switch" argument="--ignore-alt" label="Treat ALT contigs like any others"/>
        </expand>
    </xml>
    <token name="@LINK_ALT@"><![CDATA[
#set alt = $alt_contigs[0].alt if $alt_contigs else None
$link('alt', alt)
    ]]></token>
    <token name="@ALT@">$options($alt_contigs) #echo '--alt alt/*/*' if alt else ''#</token>
    <xml name="depth_outputs">
        <data name="windows" format="tabular" from_work_dir="out.windows.bed" label="${tool.name} on ${on_string}: depth">
            <yield/>
            <expand macro="build">
                <action type="metadata" name="column_names" default="contig,start,end,mean depth,reads,GC,normalised depth"/>
            </expand>
        </data>
        <data name="ratios" format="cnr" from_work_dir="out.cnr" label="${tool.name} on ${on_string}: ratios for CNVkit">
            <yield/>
            <expand macro="build"/>
        </data>
        <data name="track" format="bigwig" from_work_dir="out.bw" label="${tool.name} on ${on_string}: track">
            <yield/>
            <expand macro="build"/>
        </data>
    </xml>
    <xml name="build">
        <actions>
            <conditional name="reference.source">
                <when value="history">
                    <action type="metadata" name="dbkey">
                        <option type="from_param" name="reference.fasta" param_attribute="dbkey"/>
                    </action>
                </when>
                <when value="table">
                    <action type="metadata" name="dbkey">
                        <option type="from_data_table" name="all_fasta" column="1" offset="0">
                            <filter type="param_value" ref="reference.genome" column="0"/>
                        </option>
                    </action>
                </when>
            </conditional>
            <yield/>
        </actions>
    </xml>

    <token name="@FASTQ@">fastq,fastq.gz,fastqsanger,fastqsanger.gz,fastqillumina,fastqillumina.gz</token>
    <xml name="reads" tokens="formats">
        <conditional name="reads">
            <param name="layout" type="select" label="The reads are">
                <option value="two" selected="true">Paired, in two datasets</option>
                <option value="collection">Paired, in a collection</option>
                <option value="interleaved">Paired, in one interleaved dataset</option>
                <option value="single">Single</option>
                <yield name="options"/>
            </param>
            <when value="two">
                <param name="first" type="data" format="@FORMATS@" label="Forward reads (R1)"/>
                <param name="second" type="data" format="@FORMATS@" label="Reverse reads (R2)"/>
            </when>
            <when value="collection">
                <param name="pair" type="data_collection" collection_type="paired" format="@FORMATS@" label="Paired reads" help="A list of pairs gives a job for each sample."/>
            </when>
            <when value="interleaved">
                <param name="first" type="data" format="@FORMATS@" label="Interleaved reads"/>
            </when>
            <when value="single">
                <param name="first" type="data" format="@FORMATS@" label="Reads"/>
            </when>
            <yield/>
        </conditional>
    </xml>
    <xml name="alignments" tokens="source">
        <param name="alignments" type="data" format="bam,cram" label="Alignments" help="From @SOURCE@, sorted by coordinate."/>
        <expand macro="sample" help="If empty, the one in the BAM's header, or its name in a collection."/>
    </xml>
    <xml name="phred">
        <param name="phred" type="select" optional="true" label="Scale of the qualities" help="Needed only if pygpu says that it is unclear.">
            <option value="--phred33">Phred+33 (Sanger)</option>
            <option value="--phred64">Phred+64 (Illumina 1.3 to 1.7)</option>
        </param>
    </xml>
    <token name="@LINK_READS@"><![CDATA[
#if $reads.layout == 'lanes'
    #set named = $reads.lanes
    $link_pairs('reads', *$reads.lanes)
#elif $reads.layout == 'alignment_lanes'
    #set named = $reads.lanes
    $link('reads', *$reads.lanes)
#elif $reads.layout == 'collection'
    #set named = $reads.pair
    $link_pairs('reads', $reads.pair)
#else
    #set named = $reads.first
    $link('reads', $reads.first, $reads.get('second'))
#end if
    ]]></token>
    <token name="@READS@"><![CDATA[
reads/*/* #echo '--interleaved' if $reads.layout == 'interleaved' else ''# #echo $advanced.phred or ''#
## Alignments keep their headers' sample, and are refused if those name several. Galaxy does not know a CRAM's header.
#set aligned = list(named) if $reads.layout == 'alignment_lanes' else [named] if $reads.layout == 'alignments' else []
#set headers = [dataset.unsanitized.metadata.get('bam_header') for dataset in aligned]
#if $sample_name or all(headers) and not any(['SM' in group for header in headers for group in header.get('RG', [])])
    --sample $sample($sample_name, named, $reads.layout == 'two')
#end if
    ]]></token>

    <xml name="cleaning">
        <section name="adapters" title="Adapters and poly-G tails">
            <repeat name="first" title="Adapter" help="With none, they are detected.">
                <expand macro="text" argument="--adapter-sequence" label="Sequence"/>
            </repeat>
            <repeat name="second" title="Adapter of read 2" help="With none, as read 1's.">
                <expand macro="text" argument="--adapter-sequence-r2" label="Sequence"/>
            </repeat>
            <expand macro="switch" argument="--disable-adapter-trimming" label="Leave adapters in"/>
            <param name="poly_g" type="select" optional="true" label="Cut poly-G tails" help="If not chosen, they are cut if many reads have them.">
                <option value="--trim-poly-g">Always</option>
                <option value="--disable-trim-poly-g">Never</option>
            </param>
        </section>
        <section name="cutting" title="Cutting the ends">
            <param argument="--trim-front1" type="integer" min="0" value="0" label="Bases to clip from the start of read 1"/>
            <param argument="--trim-tail1" type="integer" min="0" value="0" label="Bases to clip from the end of read 1"/>
            <param argument="--trim-front2" type="integer" min="0" optional="true" label="Bases to clip from the start of read 2" help="If empty, as for read 1."/>
            <param argument="--trim-tail2" type="integer" min="0" optional="true" label="Bases to clip from the end of read 2" help="If empty, as for read 1."/>
            <expand macro="switch" argument="--cut-front" label="Cut poor windows from the start"/>
            <expand macro="switch" argument="--cut-tail" label="Cut poor windows from the end"/>
            <expand macro="switch" argument="--cut-right" label="Cut from the first poor window on"/>
            <param argument="--cut-window-size" type="integer" min="1" value="4" label="Bases in a window" help="This and the next need one of the three cuts above."/>
            <param argument="--cut-mean-quality" type="integer" min="0" value="20" label="A window is poor below this mean quality"/>
        </section>
        <section name="filters" title="Filters">
            <param argument="--qualified-quality-phred" type="integer" min="0" value="15" label="A base is poor below this quality"/>
            <param argument="--unqualified-percent-limit" type="integer" min="0" max="100" value="40" label="Highest percentage of poor bases"/>
            <param argument="--n-base-limit" type="integer" min="0" value="5" label="Most N in a read"/>
            <param argument="--length-required" type="integer" min="0" value="15" label="Shortest read"/>
            <param argument="--length-limit" type="integer" min="0" value="0" label="Longest read" help="0 is no limit."/>
            <param argument="--complexity-threshold" type="integer" min="0" max="100" value="0" label="Lowest percentage of bases that differ from the next"/>
        </section>
    </xml>

    <xml name="test_pair" tokens="name,stem">
        <conditional name="reads">
            <param name="layout" value="collection"/>
            <param name="pair">
                <collection type="paired" name="@NAME@">
                    <element name="forward" value="@STEM@_R1.fastq.gz" ftype="fastqsanger.gz"/>
                    <element name="reverse" value="@STEM@_R2.fastq.gz" ftype="fastqsanger.gz"/>
                </collection>
            </param>
        </conditional>
    </xml>
    <xml name="test_alt_genome">
        <conditional name="reference">
            <param name="source" value="history"/>
            <param name="fasta" value="haplotypes.fa" ftype="fasta"/>
        </conditional>
        <repeat name="alt_contigs">
            <param name="alt" value="haplotypes.txt" ftype="txt"/>
        </repeat>
    </xml>
    <xml name="test_genome">
        <conditional name="reference">
            <param name="source" value="table"/>
            <param name="genome" value="tiny"/>
        </conditional>
    </xml>
</macros>
