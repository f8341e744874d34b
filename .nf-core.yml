repository_type: modules
org_path: pygpu
