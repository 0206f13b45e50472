// Mustache escapes every value but the style. No value may depend on the machine, since a check makes the page again.

export const PACK_STYLE = `
header h1 { margin-top: .5rem; }
header .facts { padding: .7rem 0; border-block: 1px solid var(--rule); }
ul { margin: .3rem 0; padding-left: 1.2rem; }
li { margin: .25rem 0; }
.caution { margin: .7rem 0; padding: .5rem .9rem; border: 1px solid #7a4b00; border-left-width: .4rem; background: #fdf5e3; }
.pairs th { width: 13rem; font-weight: 400; color: var(--muted); }
.pairs th, .pairs td { padding-block: .25rem; }
.cards tbody th { min-width: 0; }
@media print {
  li, p, .pairs { break-inside: avoid; }
  thead, h2 + p { break-after: avoid; }
}
`;

export const PACK_PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{{name}}: evidence for {{period}}</title>
<style>{{{style}}}
@page { @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 8pt system-ui, sans-serif; } }
</style>
</head>
<body>
<header>
<p class="muted"><strong>{{name}}</strong> · Evidence pack · Times are in UTC</p>
<h1>Evidence for the closed period {{period}}</h1>
<p>{{introduction}}</p>
<dl class="facts">{{#facts}}<div><dt>{{label}}</dt><dd>{{value}}</dd></div>{{/facts}}</dl>
</header>
<main>
{{#sections}}
<section id="{{id}}">
<h2>{{title}}</h2>
{{#blocks}}
{{#subheading}}<h3>{{.}}</h3>{{/subheading}}
{{#paragraph}}<p>{{#parts}}{{> prose}}{{/parts}}</p>{{/paragraph}}
{{#caution}}<p class="caution">{{#parts}}{{> prose}}{{/parts}}</p>{{/caution}}
{{#list}}<ul>{{#items}}<li><strong>{{lead}}</strong> {{#parts}}{{> prose}}{{/parts}}</li>{{/items}}</ul>{{/list}}
{{#pairTable}}<table class="pairs"><tbody>
{{#entries}}<tr><th scope="row">{{label}}</th><td>{{#parts}}{{> prose}}{{/parts}}</td></tr>{{/entries}}
</tbody></table>{{/pairTable}}
{{#table}}<table class="cards">
<thead><tr>{{#columns}}<th scope="col" class="{{style}}">{{label}}</th>{{/columns}}</tr></thead>
<tbody>
{{#rows}}<tr><th scope="row" class="{{style}}">{{name}}</th>{{#cells}}<td class="{{style}}" data-label="{{label}}">{{> cell}}</td>{{/cells}}</tr>
{{/rows}}
</tbody>
</table>
{{#note}}<p class="muted">{{note}}</p>{{/note}}{{/table}}
{{/blocks}}
</section>
{{/sections}}
</main>
<footer>Made by Truecopy {{version}} from what it had stored. It did not ask the source.</footer>
</body>
</html>
`;
