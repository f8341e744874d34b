<macros>
    <token name="@TOOL_VERSION@">0.1.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">24.2</token>

    <token name="@KILLED@">The job was killed, most likely for lack of memory</token>
    <token name="@STOPPED@">Stopped by the cluster: it ran out of time, was cancelled or lost its node</token>

    <!-- Users' text reaches a command only through these functions, which quote it.
         options: each parameter that has an `argument` and a value, also within sections, conditionals and repeats.
                  A section within a conditional is a Mapping, but no dict.
         link: give datasets their names in the history, for pygpu's messages and outputs. FOLDER/*/* is then their paths.
               A mate in a collection also gets the name of its pair.
         sample: the name that was typed, or a single BAM's own, or else the input's, less its suffixes.
         Given the tools' folder, pygpu writes its error or findings for the history, in the words of these files. The trap
         speaks for a pygpu that is killed. -->
    <token name="@FUNCTIONS@"><![CDATA[
#import re
#from collections.abc import Mapping
#from shlex import quote

#def options(*parameters)
    #for parameter in parameters
        #if isinstance(parameter, (Mapping, list))
            #echo self.options(*(parameter.values() if isinstance(parameter, Mapping) else parameter))
        #elif getattr(getattr(parameter, 'input', None), 'argument', None) and parameter.value not in (None, '', [])
            #echo str(parameter) if parameter.input.type == 'boolean' else parameter.input.argument + ' ' + quote(str(parameter))
        #end if
        #echo ' '
    #end for
#end def

#def is_single(dataset)
    #return hasattr(dataset, 'file_name') and dataset.element_identifier == dataset.name
#end def

#def name_of(dataset)
    #return str(dataset.unsanitized.name if self.is_single(dataset) else dataset.element_identifier)
#end def

#def link_as(folder, number, path, name)
    #set place = '%s/%06d' % (folder, number)
    #set name = re.sub(r'^[.]|^\Z|[/\x00-\x1f]', '_', name).encode()[:255].decode(errors='ignore')
    #return 'mkdir -p %s && ln -s %s %s/%s && ' % (place, quote(str(path)), place, quote(name))
#end def

#def link(folder, *datasets)
    #for number, dataset in enumerate(filter(None, datasets))
        #echo self.link_as(folder, number, dataset, self.name_of(dataset))
    #end for
#end def

#def link_pairs(folder, *pairs)
    #for number, (pair, mate) in enumerate([(pair, mate) for pair in pairs for mate in ('forward', 'reverse')])
        #echo self.link_as(folder, number, pair[mate], '%s (%s)' % (self.name_of(pair), mate))
    #end for
#end def

#def sample(typed, dataset, is_mate=False)
    #set header = self.is_single(dataset) and dataset.unsanitized.metadata.get('bam_header') or {}
    #set own = list(set([group.get('SM', '') for group in header.get('RG', [])]))
    #set name = re.sub(r'(?i)(?<=.)[.](f(ast)?[qa]|[bs]am|cram|[ct]sv|txt|vcf)([.]gz)?\Z', '', self.name_of(dataset))
    #set name = re.sub(r'(?<=.)[._]R?[12](_001)?\Z', '', name) if is_mate and self.is_single(dataset) else name
    #return quote(str(typed or '') or (len(own) == 1 and own[0]) or name)
#end def

export PYGPU_GALAXY_TOOLS=$quote(str($__tool_directory__)) &&
trap 'case \$? in 137) echo "Error: @KILLED@";; 143) echo "Error: @STOPPED@";; esac' EXIT &&
    ]]></token>

    <!-- A GPU queue sets PYGPU_DEVICE=cuda, so that a job fails if its card does. -->
    <token name="@COMPUTING@">--threads "\${GALAXY_SLOTS:-1}" --device "\${PYGPU_DEVICE:-auto}"</token>

    <!-- pygpu has no conda package and no public image, so the job configuration names the container. -->
    <xml name="running">
        <stdio>
            <exit_code range="104" level="fatal_oom" description="Out of memory"/>
            <exit_code range="137" level="fatal_oom" description="@KILLED@"/>
            <exit_code range="143" level="fatal" description="@STOPPED@"/>
            <exit_code range="1:" level="fatal"/>
            <regex source="stdout" match="\AError: (.*\S)" level="fatal" description="\g&lt;1&gt;"/>
        </stdio>
        <version_command>pygpu --version</version_command>
    </xml>

    <xml name="citations" tokens="doi">
        <citations>
            <expand macro="own_citation"/>
            <citation type="doi">@DOI@</citation>
        </citations>
    </xml>
    <xml name="own_citation">
        <citation type="bibtex">@misc{pygpu, title = {pygpu: open GPU genomics}, note = {Version @TOOL_VERSION@}, year = {2026}}</citation>
    </xml>

    <xml name="text" tokens="argument,label" token_help="">
        <param argument="@ARGUMENT@" type="text" optional="true" label="@LABEL@" help="@HELP@">
            <sanitizer sanitize="false"/>
            <yield/>
        </param>
    </xml>
    <xml name="switch" tokens="argument,label" token_help="">
        <param argument="@ARGUMENT@" type="boolean" truevalue="@ARGUMENT@" falsevalue="" label="@LABEL@" help="@HELP@"/>
    </xml>
    <!-- Galaxy refuses a saved workflow that lacks a field of its tool, unless the field is in a repeat. So new ones go here,
         under a new name if the tool was released with one. -->
    <xml name="more" tokens="title" token_name="more">
        <repeat name="@NAME@" title="@TITLE@" max="1">
            <yield/>
        </repeat>
    </xml>
    <xml name="sample" token_help="If empty, the input's name.">
        <param name="sample_name" argument="--sample" type="text" optional="true" label="Sample name" help="@HELP@">
            <sanitizer sanitize="false"/>
        </param>
    </xml>
    <xml name="mate_overlaps">
        <param argument="--mate-overlaps" type="select" label="Count a base that both mates cover">
            <option value="once" selected="true">Once</option>
            <option value="twice">Twice</option>
        </param>
    </xml>

    <xml name="report" tokens="stem">
        <data name="report" format="html" from_work_dir="@STEM@.html" label="${tool.name} on ${on_string}: report">
            <yield/>
        </data>
        <data name="metrics" format="json" from_work_dir="@STEM@.json" label="${tool.name} on ${on_string}: metrics">
            <yield/>
        </data>
    </xml>
    <xml name="has" tokens="output,text">
        <output name="@OUTPUT@">
            <assert_contents>
                <has_text_matching expression="@TEXT@"/>
                <yield/>
            </assert_contents>
        </output>
    </xml>
</macros>
