# A Galaxy for one machine, on SQLite. bin/start_galaxy.sh gives it a folder, a secret, and the full path of
# sanitize_allowlist.txt, without which it would show a report's source.
galaxy:
  brand: pygpu
  tool_config_file: tool_conf.xml
  job_config_file: local_job_conf.yml
  tool_data_table_config_path: tools/tool_data_table_conf.xml.sample

  # The tools run the pygpu on the PATH, or the job configuration's container. Nothing is to be fetched.
  dependency_resolvers: []
  container_resolvers: [{type: explicit}]
  conda_auto_init: false
  conda_auto_install: false
  enable_mulled_containers: false
  enable_tool_shed_check: false
  biotools_use_api: false
  enable_celery_tasks: false
  log_level: INFO
