// What nextflow_schema.json says of each parameter: its help, and the values that it takes.
// The nf-schema plugin does the same, but an air-gapped cluster cannot download it.

include { pathProblem } from './checks'

def parameterGroups() {
    def schema = new groovy.json.JsonSlurper().parseText(projectDir.resolve('nextflow_schema.json').text)
    return schema['$defs'].values()
}

def placeholder(spec) {
    return (spec['enum'] ?: spec.examples)?.join('|') ?: ['file-path': 'FILE', 'directory-path': 'DIR', path: 'PATH', integer: 'N', string: 'NAME'][spec.format ?: spec.type] ?: ''
}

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
        def fits = text.matches('[+]?[0-9]+') && text.toBigInteger() >= spec.minimum && text.toBigInteger() <= (spec.maximum ?: Integer.MAX_VALUE)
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
