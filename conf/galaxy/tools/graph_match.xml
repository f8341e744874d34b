<tool id="pygpu_graph_match" name="pygpu graph match" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds a pattern in a network</description>
    <macros>
        <import>macros_networks.xml</import>
    </macros>
    <expand macro="running"/>
    <command><![CDATA[
@FUNCTIONS@
$link('network', $network) $link('pattern', $pattern.get('file')) $link('pattern_labels', $pattern.get('table')) @LINK_LABELS@
pygpu graph match @NETWORK@ #echo 'pattern/*/*' if $pattern.source == 'file' else quote(str($pattern.edges))#
#if $pattern.get('table')
    --pattern-labels pattern_labels/*/*
#end if
@LABELS@ $options($induced, $distinct, $ignore_labels) @LISTING@ @COMPUTING@
    ]]></command>
    <inputs>
        <expand macro="network"/>
        <conditional name="pattern">
            <param name="source" type="select" label="The pattern is">
                <option value="typed" selected="true">Typed here</option>
                <option value="file">A dataset</option>
            </param>
            <when value="typed">
                <param name="edges" type="text" value="1-2,2-3,3-1" optional="false" label="Its edges" help="If you read the network as directed: 1&gt;2,1&gt;3. With labels: 1:kinase-2:scaffold,2-3:kinase.">
                    <sanitizer sanitize="false"/>
                    <!-- The argument also takes a path, which would let a user read the server's files. -->
                    <validator type="regex" message="Start with a vertex's number, as in 1-2,2-3.">\d+[:&gt;-]</validator>
                </param>
            </when>
            <when value="file">
                <param name="file" type="data" format="txt" label="Pattern" help="In any format of a network. A t/v/e file may hold many, which can be counted."/>
                <param name="table" argument="--pattern-labels" type="data" format="txt" optional="true" label="The pattern's labels" help="Each line has a vertex's name and its label. A t/v/e file has its own."/>
            </when>
        </conditional>
        <expand macro="labels"/>
        <expand macro="switch" argument="--induced" label="What the pattern does not join must not be joined"/>
        <expand macro="switch" argument="--distinct" label="Take each subgraph once" help="Otherwise a triangle matches in six orders."/>
        <expand macro="switch" argument="--ignore-labels" label="Match the shape alone"/>
        <expand macro="listing"/>
    </inputs>
    <outputs>
        <data name="matches" format="tabular" from_work_dir="out.tsv" label="${tool.name} on ${on_string}: matches"/>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <conditional name="pattern">
                <param name="source" value="file"/>
                <param name="file" value="pattern.lg" ftype="txt"/>
            </conditional>
            <conditional name="labels">
                <param name="source" value="table"/>
                <param name="table" value="classes.tsv" ftype="tabular"/>
            </conditional>
            <conditional name="result">
                <param name="kind" value="count"/>
            </conditional>
            <expand macro="has" output="matches" text="^68\n"/>
        </test>
        <test expect_num_outputs="1">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <param name="distinct" value="true"/>
            <conditional name="result">
                <param name="kind" value="list"/>
                <param name="top" value="2"/>
            </conditional>
            <expand macro="has" output="matches" text="^A1\tA10\tA3\n">
                <has_n_lines n="2"/>
            </expand>
        </test>
        <test expect_num_outputs="1">
            <param name="network" value="interactions.tsv" ftype="tabular"/>
            <conditional name="pattern">
                <param name="source" value="file"/>
                <param name="file" value="triangle.tsv" ftype="tabular"/>
                <param name="table" value="triangle_classes.tsv" ftype="tabular"/>
            </conditional>
            <conditional name="labels">
                <param name="source" value="table"/>
                <param name="table" value="classes.tsv" ftype="tabular"/>
            </conditional>
            <expand macro="has" output="matches" text="p">
                <has_n_lines n="68"/>
            </expand>
        </test>
    </tests>
    <help><![CDATA[
Finds every place where a network holds a pattern of up to 32 vertices. The tables of *pygpu graph motifs* and *pygpu graph
frequent* give patterns in the form that is typed here.

**Output**

A match on each line, as the names of its vertices in the pattern's order.
    ]]></help>
    <expand macro="citations" doi="10.1145/321921.321925"/>
</tool>
