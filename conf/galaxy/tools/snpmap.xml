<tool id="pygpu_snpmap" name="pygpu snpmap" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>places a genotyping chip's markers on a genome</description>
    <macros>
        <import>macros_genomes.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
@LINK_REFERENCE@
@LINK_ALT@
$link('flanks', $flanks) $link('old', $old_reference)
pygpu snpmap reference/*/* flanks/*/* --sample $sample($sample_name, $flanks) $options($flank_column, $more)
#if $old_reference
    --old-reference old/*/*
#end if
@ALT@ -o out @COMPUTING@ &&
gzip -d out.vcf.gz
    ]]></command>
    <inputs>
        <expand macro="reference"/>
        <param name="flanks" type="data" format="txt,tabular.gz,fasta.gz,vcf_bgzip" label="Markers" help="An Illumina manifest, Affymetrix annotation, dbSNP FASTA, VCF, or a table of name and LEFT[A/G]RIGHT."/>
        <param argument="--old-reference" type="data" format="fasta,fasta.gz" optional="true" label="For a VCF: the genome that it is on"/>
        <expand macro="text" argument="--flank-column" label="For a table: the column of flanks" help="Such as TopGenomicSeq. If empty, it is known by its title."/>
        <expand macro="sample"/>
        <param name="plink" type="boolean" label="Also write lists for PLINK"/>
        <expand macro="more" title="Settings for stated chromosomes">
            <expand macro="switch" argument="--any-chromosome" label="Place a marker even against its stated chromosome" help="For a genome whose chromosomes are not the chip's."/>
        </expand>
        <expand macro="alt_contigs"/>
    </inputs>
    <outputs>
        <data name="placed" format="vcf" from_work_dir="out.vcf" label="${tool.name} on ${on_string}: placed markers">
            <expand macro="build"/>
        </data>
        <data name="table" format="tabular" from_work_dir="out.tsv" label="${tool.name} on ${on_string}: every marker"/>
        <collection name="lists" type="list" label="${tool.name} on ${on_string}: lists for PLINK">
            <filter>plink</filter>
            <discover_datasets pattern="out\.(?P&lt;designation&gt;.+)\.txt" format="txt"/>
        </collection>
        <expand macro="report" stem="out.snpmap"/>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <expand macro="test_genome"/>
            <param name="flanks" value="markers.tsv" ftype="tabular"/>
            <param name="plink" value="true"/>
            <repeat name="more">
                <param name="any_chromosome" value="true"/>
            </repeat>
            <expand macro="has" output="placed" text="chrM\t951\tchrM_951\t"/>
            <expand macro="has" output="table" text="chrM_951\tplaced"/>
            <output_collection name="lists" type="list" count="4"/>
            <assert_command>
                <has_text text="--any-chromosome"/>
            </assert_command>
        </test>
        <test expect_num_outputs="4">
            <expand macro="test_alt_genome"/>
            <param name="flanks" value="markers.tsv" ftype="tabular"/>
            <expand macro="has" output="table" text="chrM_951\tplaced"/>
        </test>
    </tests>
    <help><![CDATA[
Aligns each marker's flanks to a genome build, to find its position, strand and alleles there. The primary assembly comes
before ALT contigs.

**Outputs**

- The placed markers as VCF, with alleles on the forward strand.
- Every marker with its status, and the reason if it was not placed.
- Lists for PLINK's --update-chr, --update-map, --flip and --exclude. A chip maker's manifest gives a flip list for each strand that genotypes may be on: take flip-top for Illumina's TOP alleles.
- A report, and its metrics for *pygpu report*.
    ]]></help>
    <expand macro="citations" doi="10.1093/bioinformatics/btr330"/>
</tool>
