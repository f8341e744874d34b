// Checks the parameters as a whole: which are missing, unknown, or at odds with each other.

include { looseName; stopOnProblems; typedValue; underInstitutionalConfig } from './checks'
include { parameterGroups; valueProblem                                   } from './schema'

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
    problems += [['save_trimmed', 'skip_qc'], ['dedup_reads', 'skip_qc'], ['window', 'regions'], ['dedup_reads', 'rrbs'], ['directed', 'undirected'], ['alt', 'ignore_alt']]
        .findAll { pair -> chosen.containsAll(pair) }
        .collect { pair -> "--${pair[0]} and --${pair[1]} exclude each other" }
    problems += 'dedup_reads' in chosen && given.umi in ['name', 'comment', 'rx'] ? ["--dedup_reads and --umi ${given.umi} exclude each other: mapping needs all of a molecule's copies to group its UMIs, and marks them"] : []
    problems += [rrbs_site: 'rrbs', rrbs_sizes: 'rrbs', seed: 'shuffles'].findResults { name, needed ->
        name in chosen && !(needed in chosen) ? "--${name} needs --${needed}" : null
    }
    problems += digestProblems(given.rrbs_site?.toString() ?: '', given.rrbs_sizes?.toString() ?: '', specs)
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

// `pygpu map` checks these too, but only after a wait for the index and the queue. valueProblem checks their form.
def digestProblems(site, sizes, specs) {
    def bases = site.toUpperCase().replace('-', '')
    def is_site = bases.size() in 4..8 && bases == bases.reverse().tr('ACGT', 'TGCA')
    def ends = sizes.matches(specs.rrbs_sizes.pattern) ? sizes.tokenize('-')*.toBigInteger() : []
    return [
        site.matches(specs.rrbs_site.pattern) && !is_site ? "--rrbs_site: expected a palindromic site of 4 to 8 bases, found '${site}'" : null,
        ends && (ends[0] < 1 || ends[0] > ends[1] || ends[1] > 1000) ? "--rrbs_sizes: expected the shortest and then the longest, from 1 to 1000, found '${sizes}'" : null,
    ].findAll()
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
    def only_counts = isOn(given.count_matches) && steps.intersect(specs.top.steps).unique() == ['match']
    problems += 'top' in chosen && only_counts ? ['--top and --count_matches exclude each other'] : []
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
