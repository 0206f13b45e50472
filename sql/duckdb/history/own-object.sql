CREATE SCHEMA IF NOT EXISTS {{schema}};
{{#definition}}
{{definition}}
{{/definition}}
{{^definition}}
CREATE VIEW {{schema}}.{{name}} AS SELECT * FROM "{{stored}}".{{schema}}.{{name}}
{{/definition}}
