<tool id="pygpu_qc" name="pygpu qc" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>trims adapters and filters reads</description>
    <macros>
        <import>macros_genomes.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
@LINK_READS@
pygpu qc @READS@ $options($adapters, $cutting, $filters, $advanced) #echo $adapters.poly_g or ''# -o out @COMPUTING@
    ]]></command>
    <inputs>
        <expand macro="reads" formats="@FASTQ@"/>
        <expand macro="sample"/>
        <expand macro="cleaning"/>
        <section name="advanced" title="Advanced">
            <expand macro="switch" argument="--dedup" label="Keep only the best of a sequence's copies" help="Mapping marks duplicates anyway."/>
            <expand macro="switch" argument="--keep-unpaired" label="Also write the reads whose mates fail" help="Only for pairs."/>
            <expand macro="phred"/>
        </section>
    </inputs>
    <outputs>
        <collection name="pair" type="paired" label="${tool.name} on ${on_string}: cleaned pairs">
            <filter>reads['layout'] != 'single'</filter>
            <data name="forward" format="fastqsanger.gz" from_work_dir="out_1.fastq.gz"/>
            <data name="reverse" format="fastqsanger.gz" from_work_dir="out_2.fastq.gz"/>
        </collection>
        <data name="single" format="fastqsanger.gz" from_work_dir="out.fastq.gz" label="${tool.name} on ${on_string}: cleaned reads">
            <filter>reads['layout'] == 'single'</filter>
        </data>
        <data name="unpaired" format="fastqsanger.gz" from_work_dir="out_unpaired.fastq.gz" label="${tool.name} on ${on_string}: unpaired reads">
            <filter>advanced['keep_unpaired']</filter>
        </data>
        <expand macro="report" stem="out"/>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <expand macro="test_pair" name="liver" stem="reads"/>
            <section name="cutting">
                <param name="trim_front1" value="5"/>
            </section>
            <output_collection name="pair" type="paired">
                <element name="forward" ftype="fastqsanger.gz" decompress="true">
                    <assert_contents>
                        <has_line_matching expression="[ACGT]{145}" n="79"/>
                    </assert_contents>
                </element>
            </output_collection>
            <expand macro="has" output="report" text="liver"/>
        </test>
        <test expect_num_outputs="3">
            <conditional name="reads">
                <param name="layout" value="single"/>
                <param name="first" value="reads_R1.fastq.gz" ftype="fastqsanger.gz"/>
            </conditional>
            <param name="sample_name" value="it's &quot;a&quot; $HOME; `b`"/>
            <section name="adapters">
                <repeat name="first">
                    <param name="adapter_sequence" value="CTGTCTCTTATACACATCT"/>
                </repeat>
            </section>
            <expand macro="has" output="metrics" text="it's .{1,2}a.{1,2} [$]HOME; `b`"/>
            <assert_command>
                <has_text text="--adapter-sequence CTGTCTCTTATACACATCT"/>
            </assert_command>
        </test>
        <test expect_failure="true" expect_exit_code="1">
            <conditional name="reads">
                <param name="layout" value="single"/>
                <param name="first" value="truncated.fastq" ftype="fastqsanger"/>
            </conditional>
            <assert_stdout>
                <has_text_matching expression="Error: truncated.fastq: record 3"/>
            </assert_stdout>
            <assert_stderr>
                <has_text_matching expression="pygpu: error: .*truncated.fastq"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
Cuts adapters and poly-G tails from short reads, and drops poor ones. The adapters are detected, and pairs are also cut by
their overlap. The options have the names and defaults of fastp's.

*pygpu map* can do the same as it maps, which spares you these datasets. If you map these, type the sample's name there.

**Outputs**

- The reads that pass, in their order. Pairs come as a paired collection.
- A report on the reads before and after, and its metrics, which are laid out like fastp's.
    ]]></help>
    <expand macro="citations" doi="10.1093/bioinformatics/bty560"/>
</tool>
