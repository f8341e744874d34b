// Whether the task that writes a sample's alignments may write its depth too.

// It may, unless a user's config would make PYGPU_DEPTH's files differ from those, or lie elsewhere.
def mappingMayMeasure(multi_mappers) {
    def of_depth = usersSettings('DNA:PYGPU_DEPTH', 'process_medium')
    def of_mapping = ['MAP', 'GATHER'].collectMany { step -> usersSettings("DNA:MAP_READS:PYGPU_${step}".toString(), 'process_high') }
    return !of_depth && of_mapping.every { settings -> multi_mappers == 'best' && keepsDepth(settings) }
}

// A user's ext.args replace the pipeline's --multi-mappers, and may set what else the depth goes by.
def keepsDepth(settings) {
    def args = settings.ext?.get('args')
    def is_plain = !settings.publishDir && settings.ext.size() == 1 && args instanceof CharSequence
    return is_plain && !args.toString().find('(?<!\\S)(--(multi-mappers|alt|ignore-alt|sample|depth)|-[CMPSY5p]*j)')
}

// The blocks of the config that set a process's `ext` or `publishDir`, but for those of conf/modules.config.
def usersSettings(name, label) {
    def names = [withName: [name, name.tokenize(':').last()], withLabel: [label, 'process_gpu', 'gpu']]
    def blocks = nextflow.Global.session.config.process.findAll { selector, _settings ->
        def parts = selector.toString().split(':', 2)
        def pattern = parts.last().trim()
        names[parts.first()] && names[parts.first()].any { each -> each.matches(pattern.replaceFirst('^!', '')) } != pattern.startsWith('!')
    }
    return blocks.values().findAll { settings -> (settings.ext || settings.publishDir) && !settings.ext?.get('is_ours') }
}
