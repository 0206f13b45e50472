{{! Each thread fills a row group of its own, so memory would grow with the machine's cores. }}
SET threads = {{threads}};
SET memory_limit = '{{memoryLimit}}';
SET preserve_insertion_order = false;
SET temp_directory = {{spillFolder}}
