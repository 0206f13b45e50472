ATTACH {{file}} AS converted (STORAGE_VERSION '{{version}}');
COPY FROM DATABASE "{{database}}" TO converted;
DETACH converted;
{{! No log of the old file may be left, to be replayed into the new one. }}
CHECKPOINT
