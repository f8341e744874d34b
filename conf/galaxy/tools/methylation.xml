<tool id="pygpu_methylation" name="pygpu methylation" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>calls methylation from bisulfite alignments</description>
    <macros>
        <import>macros_genomes.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
@LINK_REFERENCE@
$link('alignments', $alignments)
pygpu methylation reference/*/* alignments/*/* --sample $sample($sample_name, $alignments)
$options($context, $merge_cpg, $min_depth, $methylkit, $cytosine_report, $advanced)
#for contig in re.findall(r'[^\s,]+', str($control_contig or ''))
    --control-contig $quote(contig)
#end for
-o out @COMPUTING@ &&
gzip -d out.*.gz
#if $cytosine_report
    && mv out.C*_report.txt cytosines.txt
#end if
    ]]></command>
    <inputs>
        <expand macro="reference"/>
        <expand macro="alignments" source="pygpu map with a bisulfite library, Bismark or bwa-meth"/>
        <param argument="--context" type="select" label="Sites">
            <option value="CpG" selected="true"/>
            <option value="CHG"/>
            <option value="CHH"/>
            <option value="all">All</option>
        </param>
        <expand macro="switch" argument="--merge-cpg" label="Write a CpG's two strands as one site"/>
        <param argument="--min-depth" type="integer" min="1" value="1" label="Fewest calls at a site"/>
        <expand macro="text" argument="--control-contig" label="Control contigs" help="The names of spiked-in controls, with spaces or commas between them. Lambda and pUC19 are recognised without this."/>
        <expand macro="switch" argument="--methylkit" label="Also write methylKit's table"/>
        <expand macro="switch" argument="--cytosine-report" label="Also write every cytosine, covered or not"/>
        <section name="advanced" title="Advanced">
            <param argument="--min-mapq" type="integer" min="0" max="255" value="10" label="Lowest mapping quality"/>
            <param argument="--exclude-flags" type="integer" min="0" value="3840" label="Leave out records with any of these SAM flags" help="3840 is secondary, failed, duplicate and supplementary. 2816 keeps duplicates, as amplicons need."/>
            <expand macro="mate_overlaps"/>
            <param argument="--min-base-quality" type="integer" min="0" value="5" label="Lowest base quality"/>
            <param argument="--ignore" type="integer" min="0" value="0" label="Bases to ignore at the start of read 1" help="The report's M-bias plot shows how many."/>
            <param argument="--ignore-3prime" type="integer" min="0" value="0" label="Bases to ignore at the end of read 1"/>
            <param argument="--ignore-r2" type="integer" min="0" value="0" label="Bases to ignore at the start of read 2"/>
            <param argument="--ignore-3prime-r2" type="integer" min="0" value="0" label="Bases to ignore at the end of read 2"/>
            <param argument="--min-opposite-depth" type="integer" min="0" value="0" label="Leave out C to T variants, at sites with so many reads of the other strand" help="0 keeps them."/>
        </section>
    </inputs>
    <outputs>
        <data name="coverage" format="tabular" from_work_dir="out.bismark.cov" label="${tool.name} on ${on_string}: coverage">
            <expand macro="build">
                <action type="metadata" name="column_names" default="contig,start,end,percent,methylated,unmethylated"/>
            </expand>
        </data>
        <data name="track" format="bedgraph" from_work_dir="out.bedGraph" label="${tool.name} on ${on_string}: track">
            <expand macro="build"/>
        </data>
        <data name="kit_table" format="tabular" from_work_dir="out.methylKit.txt" label="${tool.name} on ${on_string}: methylKit">
            <filter>methylkit</filter>
        </data>
        <data name="cytosines" format="tabular" from_work_dir="cytosines.txt" label="${tool.name} on ${on_string}: every cytosine">
            <filter>cytosine_report</filter>
        </data>
        <expand macro="report" stem="out.methylation"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <expand macro="test_genome"/>
            <param name="alignments" value="bisulfite.bam" ftype="bam"/>
            <param name="methylkit" value="true"/>
            <param name="cytosine_report" value="true"/>
            <expand macro="has" output="coverage" text="chrM\t\d+\t\d+\t100">
                <has_n_columns n="6"/>
            </expand>
            <expand macro="has" output="kit_table" text="chrBase"/>
            <expand macro="has" output="cytosines" text="\tCG\tCG[ACGT]"/>
            <expand macro="has" output="report" text="M-bias"/>
        </test>
    </tests>
    <help><![CDATA[
Counts the methylated and unmethylated calls at each cytosine, from bisulfite or EM-seq reads.

**Outputs**

- The coverage, in Bismark's layout: contig, start, end (from 1), percent methylated, methylated and unmethylated calls.
- The percentages as a bedGraph track.
- A report with the conversion rate and M-bias, and its metrics for *pygpu report*.
    ]]></help>
    <expand macro="citations" doi="10.1093/bioinformatics/btr167"/>
</tool>
