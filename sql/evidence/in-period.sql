{{date}} >= TIMESTAMP '{{starts}}' AND {{date}} < TIMESTAMP '{{ends}}'
