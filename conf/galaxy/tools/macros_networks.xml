<macros>
    <import>macros.xml</import>

    <xml name="network">
        <param name="network" type="data" format="txt,tabular.gz,npy" label="Network" help="An edge list, SIF, GraphML, Matrix Market, STRING, BioGRID or t/v/e file."/>
        <section name="reading" title="Reading the network">
            <param argument="--format" type="select" label="Format">
                <option value="auto" selected="true">Known by its content and name</option>
                <option value="edges">Edge list, or STRING</option>
                <option value="sif">SIF</option>
                <option value="graphml">GraphML</option>
                <option value="biogrid">BioGRID</option>
                <option value="tve">t/v/e</option>
                <option value="adj">Adjacency lists</option>
                <option value="mtx">Matrix Market</option>
                <option value="npy">NumPy matrix</option>
            </param>
            <param name="direction" type="select" optional="true" label="Edges are" help="If not chosen, undirected; but a matrix or GraphML is taken as it stands.">
                <option value="--directed">Directed</option>
                <option value="--undirected">Undirected</option>
            </param>
            <param name="titles" type="select" optional="true" label="An edge list's first line is" help="If not chosen, it is known by its look.">
                <option value="--header">Titles</option>
                <option value="--no-header">An edge</option>
            </param>
            <expand macro="text" argument="--columns" label="An edge list's columns" help="Source, target and perhaps weight, by title or number, such as 1,2."/>
            <param argument="--min-score" type="integer" min="0" max="1000" optional="true" label="STRING: lowest score, of 1000"/>
            <param argument="--organism" type="integer" min="1" optional="true" label="BioGRID: only this NCBI taxon" help="Human is 9606."/>
            <expand macro="switch" argument="--physical" label="BioGRID: only physical interactions"/>
        </section>
        <expand macro="more" title="Settings for missing names">
            <param argument="--drop-missing" type="boolean" truevalue="--drop-missing" falsevalue="--keep-missing" checked="true" label="Names such as NA and - are missing" help="Their edges are then left out; otherwise they are vertices. Without this setting NA and nan, which are also genes, stop the job."/>
        </expand>
    </xml>
    <token name="@NETWORK@">network/*/* $options($reading, $more) #echo $reading.direction or ''# #echo $reading.titles or ''#</token>

    <xml name="labels">
        <conditional name="labels">
            <param name="source" type="select" label="The vertices' labels are">
                <option value="own" selected="true">In the t/v/e file, or absent</option>
                <option value="table">In a table</option>
                <option value="attribute">An attribute in the GraphML file</option>
            </param>
            <when value="own"/>
            <when value="table">
                <param name="table" type="data" format="txt" label="Labels" help="Each line has a vertex's name and its label."/>
            </when>
            <when value="attribute">
                <expand macro="text" argument="--labels" label="Labels" help="The attribute's name.">
                    <!-- The option also takes a path, which would let a user read the server's files. -->
                    <validator type="regex" message="An attribute's name must have no slash.">[^/]*\Z</validator>
                </expand>
            </when>
        </conditional>
    </xml>
    <token name="@LINK_LABELS@">$link('labels', $labels.get('table'))</token>
    <token name="@LABELS@">$options($labels) #echo '--labels labels/*/*' if $labels.source == 'table' else ''#</token>

    <xml name="listing">
        <conditional name="result">
            <param name="kind" type="select" label="Write">
                <option value="list" selected="true">Each one</option>
                <option value="count">Only how many there are</option>
            </param>
            <when value="list">
                <param argument="--top" type="integer" min="1" optional="true" label="Only the first so many" help="If empty, all, which can be millions."/>
                <yield/>
            </when>
            <when value="count"/>
        </conditional>
    </xml>
    <token name="@LISTING@">$options($result) #echo '--count' if $result.kind == 'count' else ''# -o out.tsv</token>

    <xml name="sets">
        <expand macro="listing">
            <param argument="--merge-overlaps" type="float" min="0" max="1" optional="true" label="Merge sets that overlap this much into complexes" help="Such as 0.5. If empty, none are merged.">
                <validator type="in_range" min="0" exclude_min="true"/>
            </param>
            <expand macro="switch" argument="--gmt" label="Write GMT, for gene-set tools"/>
        </expand>
    </xml>
    <token name="@DRAW@"><![CDATA[--report out.json && pygpu report out.json -o out.html]]></token>
    <token name="@SETS@"><![CDATA[
@NETWORK@ @LISTING@ @COMPUTING@
#if $result.kind == 'list'
    @DRAW@
#end if
    ]]></token>
    <xml name="set_outputs">
        <outputs>
            <data name="sets" format="tabular" from_work_dir="out.tsv" label="${tool.name} on ${on_string}: sets"/>
            <expand macro="report" stem="out">
                <filter>result['kind'] == 'list'</filter>
            </expand>
        </outputs>
    </xml>
    <token name="@SETS_HELP@"><![CDATA[
Directions, weights and labels are ignored. Loops and repeated edges are dropped, and the job's log counts them.

**Outputs**

- The sets: one on each line, as its members' names, the largest first.
- A report that draws the largest, and its metrics for *pygpu report*.
    ]]></token>
</macros>
