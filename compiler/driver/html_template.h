// The report's page, as an Inja template. Every value is escaped as it is put in.
#pragma once

#include <string_view>

namespace bnm::driver {

inline constexpr std::string_view kPageTemplate = R"page(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="{{ version }}">
<meta name="bnm-format" content="1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{{ title }}</title>
<style>
:root { color-scheme: light dark; --faint: #5d6670; --rule: #d5d9de; --shade: #f4f6f8; --good: #16703c; --bad: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --faint: #a4adb7; --rule: #3c434b; --shade: #1f2429; --good: #6fd397; --bad: #ff9088; }
}
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1 { margin-bottom: 0; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid var(--rule); }
h3 { margin: 1.5rem 0 0.3rem; font-size: 1rem; }
nav a, h3 a { margin-right: 0.8rem; }
h3 a { margin: 0 0 0 0.8rem; font-weight: normal; font-size: 0.85rem; }
code, pre { font: 13px/1.5 ui-monospace, monospace; }
pre { background: var(--shade); padding: 0.7rem; overflow-x: auto; }
.scroll { width: fit-content; max-width: 100%; max-height: 26rem; overflow: auto; margin: 0.5rem 0; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.15rem 0.7rem; text-align: left; vertical-align: baseline; border-bottom: 1px solid var(--rule); }
thead th { position: sticky; top: 0; background: var(--shade); }
tbody th { font-weight: normal; }
caption { text-align: left; }
.number { text-align: right; white-space: nowrap; }
.note, caption { color: var(--faint); }
.passed { color: var(--good); }
.failed { color: var(--bad); font-weight: bold; }
.warning { white-space: pre-wrap; border-left: 4px solid #d99a00; }
figure { margin: 0; }
img { max-width: 100%; background: white; }
summary { cursor: pointer; }
.source { counter-reset: line; }
.source span::before { counter-increment: line; content: counter(line); display: inline-block; width: 4ch;
  margin-right: 2ch; text-align: right; color: var(--faint); }
.source span:target { background: #d99a0055; }
@media print { .scroll { max-height: none; } pre { white-space: pre-wrap; } figure { break-inside: avoid; } }
</style>
</head>
<body>
<header>
<h1>{{ title }}</h1>
{% if failure != "" %}<pre class="warning failed">This run did not finish. {{ failure }}</pre>{% endif %}
<p id="verdict">{% if failed > 0 %}<span class="failed">{{ failed }} of {{ checks }} checks failed.</span>
{% else if checks > 0 %}<span class="passed">{{ checks }} of {{ checks }} checks passed.</span>
{% endif %}<span class="note">{{ version }}, seed {{ seed }}, {{ time }}.</span></p>
<nav>{% for experiment in experiments %}<a href="#experiment-{{ experiment.name }}">{{ experiment.name }}</a>
{% endfor %}<a href="#repeat">Repeating this run</a> <a href="#source">Source</a></nav>
</header>
<main>
{% for warning in warnings %}<pre class="warning">{{ warning }}</pre>
{% endfor %}
{% for experiment in experiments %}
<section id="experiment-{{ experiment.name }}">
<h2>{{ experiment.name }}</h2>
{% if length(experiment.checks) > 0 %}<div class="scroll"><table class="checks">
{% for check in experiment.checks %}<tr>
{% if check.passed %}<td class="passed">passed</td>{% else %}<td class="failed">FAILED</td>{% endif %}
<td class="number"><a href="#line-{{ check.line }}">line {{ check.line }}</a></td>
<td><code>{{ check.text }}</code>{% if not check.passed %}<br>{{ check.detail }}{% endif %}</td></tr>
{% endfor %}</table></div>{% endif %}
{% if length(experiment.values) > 0 %}<div class="scroll"><table class="values">
{% for value in experiment.values %}<tr><th scope="row">{{ value.name }}</th>
<td class="number">{{ value.text }}</td><td>{{ value.unit }}</td></tr>
{% endfor %}</table></div>{% endif %}
{% for figure in experiment.figures %}<figure><figcaption><h3>{{ figure.name }}</h3></figcaption>
<img alt="The plot {{ figure.name }}" src="data:image/svg+xml;base64,{{ figure.svg }}"></figure>
{% endfor %}
{% for report in experiment.reports %}
<h3>{{ report.name }}{% for file in report.files %} <a href="./{{ file }}">{{ file }}</a>{% endfor %}</h3>
{% for table in report.tables %}<div class="scroll" tabindex="0"><table>
{% if table.caption != "" %}<caption>{{ table.caption }}</caption>{% endif %}
<thead><tr>{% for cell in table.headings %}<th class="{{ cell.kind }}">{{ cell.text }}</th>{% endfor %}</tr></thead>
<tbody>
{% for row in table.rows %}<tr>{% for cell in row %}<td class="{{ cell.kind }}">{{ cell.text }}</td>{% endfor %}</tr>
{% endfor %}</tbody></table></div>
{% if length(table.rows) < table.count %}<p class="note">The first {{ length(table.rows) }} of {{ table.count }} rows.</p>
{% endif %}{% endfor %}{% endfor %}
</section>
{% endfor %}
<section id="repeat">
<h2>Repeating this run</h2>
<p>With {{ version }}:</p>
<pre id="command">{{ command }}</pre>
{% if length(params) > 0 %}<div class="scroll"><table id="params">
<thead><tr><th>Parameter</th><th>Value</th><th></th></tr></thead>
{% for param in params %}<tr><td>{{ param.name }}</td><td><code>{{ param.value }}</code></td>
<td class="note">{% if param.usual != "" %}in place of <code>{{ param.usual }}</code>{% endif %}</td></tr>
{% endfor %}</table></div>{% endif %}
{% if length(data) > 0 %}<div class="scroll"><table id="data">
<thead><tr><th>Data file</th><th>SHA-256</th></tr></thead>
{% for file in data %}<tr><td>{{ file.path }}</td><td><code>{{ file.sha256 }}</code></td></tr>
{% endfor %}</table></div>{% endif %}
</section>
<section id="source">
<h2>Source</h2>
{% for source in sources %}<details{% if loop.is_first %} open{% endif %}><summary>{{ source.path }}</summary>
<pre class="source">{% for line in source.lines %}<span{% if loop.parent.is_first %} id="line-{{ loop.index1 }}"{% endif %}>{{ line }}</span>
{% endfor %}</pre></details>
{% endfor %}
</section>
</main>
</body>
</html>
)page";

}  // namespace bnm::driver
