// The findings of a run, from the logs of its tasks. Every command logs all its findings, and not all write metrics.

// Takes a channel of [meta, a file that the task wrote], with one item for each task. A `step` in the meta comes first.
// Returns a channel of maps: the step, the sample, the log's name within logs/, and its text.
def taskLogs(step, ch_outputs) {
    return ch_outputs.map { meta, output ->
        def sample = meta.sample?.id ?: meta.id
        def part = meta.sample ? meta.lane : meta.shard ? "shard${meta.shard.tokenize('/')[0]}" : null
        def stderr = output.resolveSibling('.command.err')
        // With `storeDir`, an output is not in its task's folder.
        def text = stderr.exists() ? new String(stderr.bytes, 'UTF-8') : ''
        [step: meta.step ?: step, sample: sample, name: [meta.step ?: step, sample, part].findAll().join('/') + '.log', text: text]
    }
}

// Each finding once for its sample, though every shard or several steps may log it. The report only repeats them.
def findingsOf(logs) {
    // What mapping found is often the cause of what later steps find.
    def ordered = logs.toSorted { task -> (task.step in ['map', 'gather'] ? '0' : '1') + task.name }
    def findings = ordered.findAll { task -> task.step != 'report' }.collectMany { task ->
        task.text.findAll('(?m)^pygpu: warning: (the sample fails: )?(.*)') { _line, fails, message ->
            // These steps see one lane, which may be empty in a sound sample. Mapping judges all of them together.
            [sample: task.sample, step: task.step, level: fails && !(task.step in ['qc', 'dedup']) ? 'fail' : 'warn', message: message]
        }
    }
    return findings.groupBy { finding -> [finding.sample, finding.message] }.values()*.first()
}

// Failed samples come first, and so do a sample's failures.
def showFindings(logs, is_whole) {
    def samples = findingsOf(logs)
        .groupBy { finding -> finding.sample }
        .collect { name, findings -> [name: name, level: findings*.level.min(), findings: findings.toSorted { finding -> finding.level }] }
        .toSorted { sample -> "${sample.level} ${sample.name}".toString() }
    if (!samples) {
        if (is_whole) {
            log.info('No findings.')
        }
        return
    }
    def failed = samples.count { sample -> sample.level == 'fail' }
    def lines = samples.collectMany { sample ->
        ["  ${sample.level.toUpperCase()}  ${sample.name}"] + sample.findings.collect { finding -> "        ${finding.level} (${finding.step}): ${finding.message}" }
    }
    def counts = "${failed} failed, ${samples.size() - failed} to check"
    log.warn("Findings${is_whole ? '' : ' of the tasks that finished'}, by sample: ${counts}\n${lines.join('\n')}")
}
