{{! Settings could send a log or a profile to any file. }}
SET temp_directory = {{spillFolder}};
SET lock_configuration = true
