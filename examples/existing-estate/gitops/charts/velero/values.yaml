# Where the settings are in SSM. The Application sets it.
parameterPath: /velero
