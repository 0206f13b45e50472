// Mustache escapes every value but the two in triple braces, which hold no text from outside.

const OPEN_ITEMS = `
{{#hasOpenItems}}
<section id="open">
<h2>What is open</h2>
{{#openItems}}
<div class="item">
<p><strong>{{title}}</strong> <span class="muted">{{views}}</span></p>
<p class="message">{{#message}}{{> prose}}{{/message}}</p>
<p>To clear it: <code>{{command}}</code></p>
</div>
{{/openItems}}
</section>
{{/hasOpenItems}}`;

const ACTIVITY = `
<section id="activity">
<h2>{{span}}</h2>
{{^figures}}<p>No run has ended yet.</p>{{/figures}}
<div class="figures">
{{#figures}}
<figure>
<figcaption><h3>{{title}}</h3><p class="muted">{{summary}}</p></figcaption>
<div role="img" aria-label="{{title}}. {{summary}}">{{{svg}}}</div>
<details><summary>The numbers</summary>
<table>
<thead><tr><th scope="col">From</th>{{#names}}<th scope="col" class="number">{{.}}</th>{{/names}}</tr></thead>
<tbody>{{#numbers}}<tr><th scope="row">{{label}}</th>{{#cells}}<td class="number">{{.}}</td>{{/cells}}</tr>{{/numbers}}</tbody>
</table>
</details>
</figure>
{{/figures}}
</div>
</section>`;

export const PARTIALS = {
  prose: '{{#isCode}}<code>{{text}}</code>{{/isCode}}{{^isCode}}{{text}}{{/isCode}}',
  cell: [
    '{{#tone}}<span class="badge {{tone}}">{{text}}</span>{{/tone}}',
    '{{^tone}}{{^more}}{{text}}{{/more}}{{/tone}}',
    '{{#more}}<details><summary>{{text}}</summary><p class="message muted">',
    '{{#message}}{{> prose}}{{/message}}{{#pairs}}{{name}}: <b>{{value}}</b><br>{{/pairs}}',
    '</p></details>{{/more}}',
  ].join(''),
  section: `
<section id="{{id}}">
<h2>{{title}}</h2>
{{#paragraphs}}<p class="lead">{{.}}</p>{{/paragraphs}}
{{#tables}}
{{#heading}}<h3>{{heading}}</h3>{{/heading}}
<table class="cards">
<thead><tr>{{#columns}}<th scope="col" class="{{style}}">{{label}}</th>{{/columns}}</tr></thead>
<tbody>
{{#rows}}
<tr><th scope="row" class="{{style}}">{{name}}</th>{{#cells}}<td class="{{style}}" data-label="{{label}}">{{> cell}}</td>{{/cells}}</tr>
{{/rows}}
</tbody>
</table>
{{#note}}<p class="muted">{{note}}</p>{{/note}}
{{/tables}}
</section>`,
};

export const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="generator" content="{{generator}}">
<title>{{name}}: {{headline}}</title>
<style>{{{style}}}</style>
</head>
<body>
<header>
<p class="muted"><strong>{{name}}</strong> · {{at}} · times in {{timeZone}}</p>
<div class="verdict {{verdict}}">
<h1><span aria-hidden="true">{{sign}}</span> {{headline}}</h1>
<p>{{explanation}}</p>
{{#unproven}}<p id="unproven">{{.}}</p>{{/unproven}}
<dl class="facts">{{#facts}}<div><dt>{{label}}</dt><dd>{{value}}</dd></div>{{/facts}}</dl>
</div>
</header>
<main>
${OPEN_ITEMS}
{{#tablesSection}}{{> section}}{{/tablesSection}}
${ACTIVITY}
{{#sections}}{{> section}}{{/sections}}
</main>
<footer>Made by Truecopy {{version}} from its records of each run. It did not ask the source.</footer>
</body>
</html>
`;
