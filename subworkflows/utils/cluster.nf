// Turns what goes wrong with a scheduler or a container engine into the parameter to set.

include { stopOnProblems; typedValue; underInstitutionalConfig } from './checks'

def checkCluster(given) {
    def profiles = workflow.profile.tokenize(',')
    def on_slurm = 'slurm' in profiles || given.site
    def problems = imageProblems(given.container?.toString(), given.site || profiles.intersect(engines()))
    if (!on_slurm) {
        def ignored = ['cpu_queue', 'gpu_queue', 'gpu_type', 'account', 'qos'].findAll { name -> typedValue(name) != null }
        problems += underInstitutionalConfig(given) ? [] : ignored.collect { name -> "--${name} needs -profile slurm, or a site's profile" }
    }
    else if (given.site.account_required && !given.account?.toString()) {
        problems += "--account is required on this cluster"
    }
    else {
        problems += ([false] + ('gpu' in profiles ? [true] : [])).findResults { on_gpu -> trialJob(given, on_gpu) }.unique()
    }
    stopOnProblems('No job can start with these settings:', problems)

    if (!('gpu' in profiles) && (on_slurm && given.gpu_queue || underInstitutionalConfig(given))) {
        log.warn('Without the profile gpu, every task computes on the CPU, even if the cluster gives it a GPU.')
    }
    warnOfAnotherCluster(given.site)

    def run = workflow // a handler cannot see that name
    workflow.onError {
        def hint = failureHint(run.errorReport ?: '', run.exitStatus)
        if (hint) {
            log.error(hint)
        }
    }
}

def engines() {
    return ['docker', 'podman', 'apptainer', 'singularity']
}

// An engine that another config enables may be meant for other pipelines, while pygpu is on the PATH.
def imageProblems(image, engine_is_ours) {
    def engine = workflow.containerEngine
    if (!engine) {
        return image ? ["--container needs one of the profiles ${engines().join(', ')}"] : []
    }
    if (!image) {
        return engine_is_ours && !workflow.container ? ["--container is required with ${engine}; docs/pipeline/containers.md says how to build the image"] : []
    }
    def is_file = !image.contains('://') && (image.endsWith('.sif') || image.startsWith('/'))
    if (is_file && engine in ['docker', 'podman']) {
        return ["--container: ${engine} takes an image's name, and ${image} is a file"]
    }
    return is_file && !file(image).exists() ? ["--container: ${file(image)} does not exist"] : []
}

// Asks SLURM whether it would take a job with the options of conf/slurm.config, so that a wrong queue for the last
// step does not show after hours. Only a name that SLURM does not know is a problem. Any other refusal is a warning,
// since the nodes may be drained for now, or the real jobs may have options from another config.
def trialJob(given, on_gpu) {
    def queue = on_gpu ? 'gpu_queue' : 'cpu_queue'
    def options = [[queue, 'partition'], ['account', 'account'], ['qos', 'qos']].findResults { name, option ->
        given[name]?.toString() ? "--${option}=${given[name]}" : null
    }
    def request = (given.site.gpu_request == 'gpus' ? '--gpus=' : '--gres=gpu:') + (given.gpu_type ? "${given.gpu_type}:1" : '1')
    options += (given.site.options ?: []) + (on_gpu ? [request] + (given.site.gpu_options ?: []) : [])
    def command = ['timeout', '30', 'sbatch', '--test-only', '--time=1', '--wrap=true'] + options
    def sbatch = new ProcessBuilder(command.collect { word -> word.toString() }).redirectErrorStream(true).start()
    def answer = sbatch.inputStream.text.readLines().join(' ')
    def blamed = sbatch.waitFor() ? blame(answer, [queue]) : []
    if (!blamed) {
        return null
    }
    def message = "${flags(blamed)}: SLURM refuses `${options.join(' ')}` (${answer})"
    def unknown = [(queue): 'partition', account: 'account', qos: 'qos']
    if (unknown.any { name, word -> given[name]?.toString() && answer.toLowerCase().contains("invalid ${word}") }) {
        return message
    }
    log.warn(message)
    return null
}

// Nextflow gives its options to sbatch alone, so squeue and scancel ask the cluster that the environment names.
def warnOfAnotherCluster(site) {
    def cluster = site.options?.find { option -> option.startsWith('--clusters=') }?.tokenize('=')?.last()
    if (cluster && (System.getenv('SLURM_CLUSTERS') ?: System.getenv('SLURM_CLUSTER_NAME')) != cluster) {
        log.warn("Jobs go to the cluster ${cluster}. Unless this machine is part of it, run `export SLURM_CLUSTERS=${cluster}` first, or Nextflow will lose sight of them.")
    }
}

// The parameters that can mend what sbatch complains of.
def blame(complaint, queues) {
    def causes = [
        'invalid account|account.*(required|must|specify)|(missing|no|specify an?) (account|project)': ['account'] + queues,
        'invalid qos': ['qos'],
        'invalid generic resource|invalid gres|node configuration is not available': queues + ('gpu_queue' in queues ? ['gpu_type'] : []),
        'partition': queues,
    ]
    return causes.find { pattern, _names -> complaint.toLowerCase().find(pattern) }?.value ?: []
}

def flags(names) {
    return names.collect { name -> "--${name}" }.join(' or ')
}

def failureHint(report, status) {
    if (report.contains('Cannot run program "sbatch"')) {
        return 'This machine has no sbatch. Start the run on a login node, or without the SLURM profile.'
    }
    def complaint = report.readLines().findAll { line -> line.contains('sbatch: error') }.join(' ')
    if (complaint) {
        def blamed = blame(complaint, ['cpu_queue', 'gpu_queue'])
        return blamed ? "SLURM refused a job. Set ${flags(blamed)} to what this cluster offers, and add -resume." : null
    }
    if (report.find('could not select device driver|unresolvable CDI|nvidia-container-cli')) {
        return "The engine cannot give a container a GPU. Install NVIDIA's Container Toolkit there, or use the profile apptainer."
    }
    // Docker and Podman exit with 125 when they cannot start a container.
    if (report.contains('Failed to pull') || status == 125 && report.find('(?i)pull access denied|manifest.*(unknown|not found)|failed to resolve|dial tcp|initializing source|short-name')) {
        return 'The image could not be pulled. Set --container to one that you have built or pushed; docs/pipeline/containers.md says how.'
    }
    if (status == 127 && report.contains('pygpu: command not found')) {
        return "Tasks have no pygpu. Activate its environment, or set --container to its image, with one of the profiles ${engines().join(', ')}."
    }
    return null
}
