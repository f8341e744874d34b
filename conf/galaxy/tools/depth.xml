<tool id="pygpu_depth" name="pygpu depth" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>measures read depth, normalised for GC</description>
    <macros>
        <import>macros_genomes.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
@LINK_REFERENCE@
@LINK_ALT@
$link('alignments', $alignments) $link('regions', $regions) $link('control', $control)
pygpu depth reference/*/* alignments/*/* --sample $sample($sample_name, $alignments)
#if $regions
    --regions regions/*/*
#else
    $options($window)
#end if
#if $control
    --control control/*/*
#end if
$options($advanced) @ALT@ -o out @COMPUTING@ &&
gzip -d out.windows.bed.gz
    ]]></command>
    <inputs>
        <expand macro="reference"/>
        <expand macro="alignments" source="any mapper"/>
        <param argument="--window" type="integer" min="1" value="1000" label="Bases in a window"/>
        <param argument="--regions" type="data" format="bed" optional="true" label="Regions to measure in place of windows"/>
        <param argument="--control" type="data" format="bam,cram" optional="true" label="A control to take the ratios against"/>
        <section name="advanced" title="Advanced">
            <param argument="--min-mapq" type="integer" min="0" max="255" value="0" label="Lowest mapping quality"/>
            <param argument="--exclude-flags" type="integer" min="0" value="1796" label="Leave out records with any of these SAM flags" help="1796 is unmapped, secondary, failed and duplicate."/>
            <expand macro="mate_overlaps"/>
            <param argument="--multi-mappers" type="select" label="A read with several best places counts">
                <option value="best" selected="true">At its primary record</option>
                <option value="unique">Nowhere</option>
                <option value="all">In equal shares at each</option>
            </param>
            <param argument="--gc-normalisation" type="select" label="The level at each GC percentage is">
                <option value="median" selected="true">The median</option>
                <option value="mean">The mean</option>
                <option value="none">Not corrected</option>
            </param>
            <param argument="--max-n" type="float" min="0" max="1" value="0.1" label="Mask windows with a greater share of N"/>
        </section>
        <expand macro="alt_contigs"/>
    </inputs>
    <outputs>
        <expand macro="depth_outputs"/>
        <expand macro="report" stem="out.depth"/>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <expand macro="test_genome"/>
            <param name="alignments" value="reads.bam" ftype="bam"/>
            <param name="window" value="200"/>
            <expand macro="has" output="windows" text="chrM\t7800\t8000\t">
                <has_n_lines n="40"/>
                <has_n_columns n="7"/>
            </expand>
            <expand macro="has" output="ratios" text="log2"/>
            <expand macro="has" output="metrics" text="counted_reads.: 150"/>
        </test>
        <test expect_num_outputs="5">
            <expand macro="test_genome"/>
            <param name="alignments" value="reads.bam" ftype="bam"/>
            <param name="regions" value="genes.bed" ftype="bed"/>
            <param name="control" value="reads.bam" ftype="bam"/>
            <expand macro="has" output="ratios" text="chrM\t1000\t3000\tND1\t"/>
        </test>
        <test expect_num_outputs="5">
            <expand macro="test_alt_genome"/>
            <param name="alignments" value="haplotypes.bam" ftype="bam"/>
            <expand macro="has" output="windows" text="(?i)other\t0\t.*\tnan"/>
            <assert_stdout>
                <has_text text="1 ALT contig, such as other, by haplotypes.txt"/>
            </assert_stdout>
        </test>
    </tests>
    <help><![CDATA[
Measures the mean depth in each window or region, as mosdepth does, and corrects it for GC content. In the normalised depth,
1 is the sample's usual level, so a deletion of one of two copies is near 0.5. Windows on ALT contigs are masked.

**Outputs**

- The depth: contig, start, end, mean depth, reads, GC and normalised depth. A masked window has NaN.
- The ratios, which *CNVkit segment* takes to call copy-number changes.
- The normalised depth as a bigWig track.
- A report, and its metrics for *pygpu report*.
    ]]></help>
    <expand macro="citations" doi="10.1093/bioinformatics/btx699"/>
</tool>
