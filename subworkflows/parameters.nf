// The help text and the parameter checks, both made from nextflow_schema.json.
// The nf-schema plugin does the same, but an air-gapped cluster cannot download it.

include { looseName; pathProblem; stopOnProblems; typedValue; underInstitutionalConfig } from './checks'

def helpText() {
    def sections = parameterGroups().collect { group ->
        def entries = group.properties.collect { name, spec ->
            def note = name in group.required ? ' (required)' : ''
            def fallback = spec['default'] ? " (default: ${spec['default']})" : ''
            "  --${name} ${placeholder(spec)}".stripTrailing() + "${note}${fallback}\n      ${spec.description}"
        }
        "${group.title}${group.analyses ? " (--analysis ${group.analyses.join(' or ')})" : ''}:\n${entries.join('\n')}"
    }
    return """\
${workflow.manifest.name} ${workflow.manifest.version}: ${workflow.manifest.description}

Usage: nextflow run . --input samplesheet.csv --fasta ref.fa --outdir results [-profile gpu]

${sections.join('\n\n')}

Profiles:
  gpu      Compute on an NVIDIA GPU.
  test     Run on simulated data; needs only --outdir.
  slurm    Send each task to SLURM.
  docker, podman, apptainer, singularity
           Run each task in the image that --container names.
  binac2, crg, embl, humantechnopole, pelle, wice
           SLURM and the container engine of that cluster. For another, pass the result of `pygpu site` to -c.
Join them with commas, as in -profile slurm,apptainer,gpu."""
}

// Stops the run with every problem at once. `supplied` names required parameters that the run makes itself.
def checkParameters(given, positional, supplied) {
    def groups = parameterGroups()
    def specs = groups.collectEntries { group -> group.properties }
    def required = groups.collectMany { group -> group.required ?: [] } + (given.analysis in specs.fasta.analyses ? ['fasta'] : []) - supplied

    def problems = unknownParameters(given, specs.keySet())
    // Nextflow itself adds a positional 'true' after -stub.
    problems += (positional - 'true').collect { word -> "'${word}' belongs to no parameter; each parameter takes one value" }
    problems += required.findAll { name -> given[name] == null }.collect { name -> "--${name} is required. ${specs[name].description}" }
    problems += specs.findResults { name, spec ->
        // Institutional configs leave a queue or an account empty.
        def is_unset = given[name] == null || given[name] == '' && !(name in required) && spec.pattern && typedValue(name) == null
        def problem = is_unset ? null : valueProblem(given[name].toString(), spec)
        problem ? "--${name}: ${problem}" : null
    }
    // Before release 26, Nextflow turns `--account 007` into the number 7. findControl sees through that.
    problems += specs
        .findAll { name, spec -> spec.type == 'string' && name != 'control' && given[name] instanceof Number && !(typedValue(name) in [null, given[name].toString()]) }
        .collect { name, _spec -> "--${name}: Nextflow reads ${typedValue(name)} as the number ${given[name]}; give it in quotes in a -params-file" }
    def chosen = specs.findAll { name, spec -> spec.type == 'boolean' ? isOn(given[name]) : given[name]?.toString() != spec['default']?.toString() }.keySet()
    problems += [['save_trimmed', 'skip_qc'], ['dedup_reads', 'skip_qc'], ['window', 'regions'], ['dedup_reads', 'rrbs'], ['directed', 'undirected']]
        .findAll { pair -> chosen.containsAll(pair) }
        .collect { pair -> "--${pair[0]} and --${pair[1]} exclude each other" }
    problems += ['rrbs_site', 'rrbs_sizes'].findAll { name -> name in chosen && !('rrbs' in chosen) }.collect { name -> "--${name} needs --rrbs" }
    problems += 'merge_cpg' in chosen && given.context in ['CHG', 'CHH'] ? ["--merge_cpg has nothing to merge with --context ${given.context}"] : []
    problems += groups.collectMany { group ->
        group.properties.findResults { name, spec ->
            def analyses = spec.analyses ?: group.analyses
            name in chosen && analyses && !(given.analysis in analyses) ? "--${name} needs --analysis ${analyses.join(' or ')}" : null
        }
    }
    problems += given.distances == 'none' && !('save_closeness' in chosen) ? ['--distances none needs --save_closeness'] : []
    problems += given.analysis == 'network' ? stepProblems(given, specs, chosen, supplied) : []
    stopOnProblems('The parameters cannot be used (--help lists them):', problems)
}

// What the steps of the network analysis lack, and the parameters that none of them takes.
def stepProblems(given, specs, chosen, supplied) {
    def steps = given.steps.toString().tokenize(',')
    def problems = specs.findResults { name, spec ->
        name in chosen && spec.steps && !steps.intersect(spec.steps) ? "--${name} needs ${spec.steps.join(' or ')} in --steps" : null
    }
    problems += [match: 'pattern', frequent: 'support'].findResults { step, name ->
        step in steps && given[name] == null && !(name in supplied) ? "--${name} is required for ${step}. ${specs[name].description}" : null
    }
    def numbers = [given.min_size, given.plex_k].collect { value -> value.toString() }
    def too_small = 'plexes' in steps && numbers.every { text -> text.isInteger() } && numbers[0].toInteger() < 2 * numbers[1].toLong() - 1
    problems += too_small ? ['--min_size must be at least 2 x --plex_k - 1'] : []
    return problems + (isOn(given.directed) && given.motif_size.toString() == '5' ? ['--motif_size 5 and --directed exclude each other'] : [])
}

// nf-core's institutional configs set parameters for every pipeline, and many have some of their own, such as --project.
def unknownParameters(given, known) {
    def unknown = given.keySet().findAll { name ->
        !(name in known || name.matches('config_profile_.*|igenomes_.*|max_(cpus|memory|time)') || name == 'site' && given.site instanceof Map)
    }
    def meant = unknown.collectEntries { name -> [name, known.find { other -> looseName(other) == looseName(name) }] }
    def tolerated = unknown.findAll { name -> underInstitutionalConfig(given) && !meant[name] && name != 'site' }
    tolerated.findAll { name -> typedValue(name) != null }.each { name -> log.warn("--${name} is not a parameter of pygpu; only the cluster's config can use it.") }
    return (unknown - tolerated).collect { name -> "--${name} is not a parameter" + (meant[name] ? "; write --${meant[name]}" : '') }
}

// Nextflow 26 leaves `--flag false` a string, which is true.
def isOn(value) {
    return value.toString().toBoolean()
}

// Returns the name of the sample that --control means, or '' if there is no control, or stops the run.
def findControl(samples, control) {
    if (control == null) {
        return ''
    }
    def names = samples.collect { meta, _reads -> meta.id }
    // Before release 26, Nextflow turns `--control 007` into the number 7.
    def meant = names.findAll { name -> control instanceof Number && name.isNumber() ? name.toBigDecimal() == control : name == control.toString() }
    if (meant.size() != 1) {
        error("--control: expected one of the sheet's samples (${names.join(', ')}), found '${control}'" + (meant ? '; give it in quotes in a -params-file' : ''))
    }
    return meant[0]
}

def parameterGroups() {
    def schema = new groovy.json.JsonSlurper().parseText(projectDir.resolve('nextflow_schema.json').text)
    return schema['$defs'].values()
}

def placeholder(spec) {
    return (spec['enum'] ?: spec.examples)?.join('|') ?: ['file-path': 'FILE', 'directory-path': 'DIR', path: 'PATH', integer: 'N', string: 'NAME'][spec.format ?: spec.type] ?: ''
}

// Takes the value as text, because Nextflow 26 leaves every command-line value a string.
def valueProblem(text, spec) {
    if (spec.type == 'boolean') {
        return text.toLowerCase() in ['true', 'false'] ? null : "expected true or false, found '${text}'"
    }
    // Nextflow sets a parameter that has no value to true.
    if (text in ['', 'true']) {
        return "needs a value (${placeholder(spec)})"
    }
    if (spec['enum'] && !(text in spec['enum'])) {
        return "expected one of ${spec['enum'].join(', ')}, found '${text}'"
    }
    if (spec.pattern && !text.matches(spec.pattern)) {
        return "expected a value such as ${spec.examples[0]}, found '${text}'"
    }
    if (spec.type == 'integer') {
        def fits = text.isInteger() && text.toInteger() >= spec.minimum && text.toInteger() <= (spec.maximum ?: Integer.MAX_VALUE)
        return fits ? null : "expected a whole number from ${spec.minimum} ${spec.maximum ? "to ${spec.maximum}" : 'up'}, found '${text}'"
    }
    if (spec.type == 'number') {
        def number = text.isBigDecimal() ? text.toBigDecimal() : null
        def fits = number != null && (spec.minimum ? number >= spec.minimum : number > spec.exclusiveMinimum) && number <= (spec.maximum ?: number)
        def range = (spec.minimum ? "from ${spec.minimum}" : "above ${spec.exclusiveMinimum}") + (spec.maximum ? " up to ${spec.maximum}" : '')
        return fits ? null : "expected a number ${range}, found '${text}'"
    }
    if (!spec.format) {
        return null
    }
    def path = file(text, glob: false)
    if (spec.exists) {
        return pathProblem(path, ['file-path': 'file', 'directory-path': 'folder'][spec.format])
    }
    return path.isFile() ? "${path.toUriString()} is not a folder" : null
}
