<tool id="pygpu_report" name="pygpu report" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>joins samples' metrics in one page</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('metrics', *[dataset for group in $groups for dataset in group['metrics']])
pygpu report metrics/*/* -o out.html
    ]]></command>
    <inputs>
        <repeat name="groups" title="Metrics" min="1" help="Add one for each collection.">
            <param name="metrics" type="data" format="json" multiple="true" label="Metrics of pygpu's tools"/>
        </repeat>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="out.html" label="${tool.name} on ${on_string}: report"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <repeat name="groups">
                <param name="metrics" value="mapping.json,depth.json" ftype="json"/>
            </repeat>
            <expand macro="has" output="report" text="liver">
                <has_text text="GC"/>
            </expand>
        </test>
    </tests>
    <help><![CDATA[
Makes one report from the metrics of any number of samples and tools. Metrics belong together by the sample name that their
tool was given.
    ]]></help>
    <citations>
        <expand macro="own_citation"/>
    </citations>
</tool>
