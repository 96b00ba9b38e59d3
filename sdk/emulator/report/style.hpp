// The report's style sheet.
#pragma once

#include <string_view>

namespace rasm::report {

/// `--h` is a cell's heat, `--w` a bar's length, both from 0 to 1, and `--d` a row's loop depth.
inline constexpr std::string_view style = R"css(
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1b2029; --dim: #5d6675; --rule: #dde1e7; --link: #1f5fbf;
  --heat: 255 150 30; --waste: 235 70 70; --bar: #4a86d8; --bad: #b3261e; --alert: #fdeeed;
  --mono: ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #12151a; --card: #1b1f26; --ink: #e3e7ee; --dim: #9aa4b3; --rule: #313845;
    --link: #86b6ff; --heat: 205 110 10; --waste: 200 55 55; --bad: #ff9c94; --alert: #3a2021;
  }
}
* { box-sizing: border-box; }
body {
  margin: 0 auto; max-width: 1480px; padding: 20px 24px 60px; background: var(--page);
  color: var(--ink); font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
h1 { margin: 0 0 12px; color: var(--dim); font-size: 14px; }
h2 { display: inline; font: 600 21px var(--mono); overflow-wrap: anywhere; }
h3 { margin: 22px 0 8px; font-size: 16px; }
h4 { margin: 0; font-size: 14px; }
p { margin: 2px 0 8px; }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
code, pre { font: 12.5px/1.5 var(--mono); }
pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
summary { margin: 18px 0 4px; cursor: pointer; }
.dim, th, dt { color: var(--dim); }
.bad { color: var(--bad); font-weight: 600; }

.card, .tiles div {
  padding: 12px 14px; border: 1px solid var(--rule); border-radius: 8px; background: var(--card);
}
.cards, .tiles { display: grid; gap: 10px; margin: 10px 0; }
.cards { grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)); }
.tiles { grid-template-columns: repeat(auto-fit, minmax(160px, 1fr)); }
dd { margin: 0; font-size: 12px; color: var(--dim); }
dd b { display: block; color: var(--ink); font-size: 23px; }
.finding {
  margin: 6px 0; padding: 8px 12px; border-left: 4px solid var(--bad); background: var(--alert);
}
.findings { max-height: 200px; overflow-y: auto; }
.findings p { margin: 2px 0; padding-block: 3px; }

table { width: 100%; border-collapse: collapse; }
th, td { padding: 1px 8px; text-align: right; white-space: nowrap; }
th { font-size: 12px; font-weight: 500; }
.left { text-align: left; }
.clip { width: 100%; max-width: 0; overflow: hidden; text-align: left; text-overflow: ellipsis; }
.card th, .card td { padding: 3px 8px 3px 0; }
nav.card .clip { width: 45%; }
nav.card td + td, nav.card th + th { padding-left: 16px; }
.bar {
  width: 40%; min-width: 70px;
  background: linear-gradient(var(--bar) 0 0) 0 50% / calc(var(--w) * 100%) 10px no-repeat;
}

.map { display: flex; height: 36px; margin-bottom: 8px; border-bottom: 1px solid var(--rule); }
.map a {
  flex: 1;
  background: linear-gradient(rgb(var(--heat)) 0 0) 0 100% / 100% calc(var(--h) * 94% + 2px) no-repeat;
}
.map a:hover { background-color: var(--rule); }
.listing { border: 1px solid var(--rule); background: var(--card); font: 12.5px/1.5 var(--mono); }
.listing thead th {
  position: sticky; top: 0; padding: 6px 8px; background: var(--card); z-index: 1;
  box-shadow: 0 1px var(--rule); font-family: system-ui, sans-serif;
}
.listing tr { scroll-margin-top: 30vh; }
.listing tbody tr:hover { background: rgb(128 128 128 / .14); }
.listing tr:target { outline: 2px solid var(--link); outline-offset: -2px; }
.text {
  width: 100%; padding-left: calc(10px + var(--d, 0) * 12px); text-align: left; white-space: normal;
  overflow-wrap: anywhere;
  background: repeating-linear-gradient(90deg, transparent 0 10px, var(--bar) 0 12px)
    0 0 / calc(var(--d, 0) * 12px) 100% no-repeat;
}
.heat { background-color: rgb(var(--heat) / calc(var(--h) * .8)); }
.text.heat { background-color: rgb(var(--heat) / calc(var(--h) * .16)); }
.waste { background-color: rgb(var(--waste) / calc(.08 + var(--h) * .55)); }
.label { font-weight: 700; }
.source { color: var(--dim); font-style: italic; }
.fine { color: var(--dim); opacity: .7; }
.cold { color: var(--dim); }
details:has(input:checked) .cold { display: none; }
label { margin-left: 12px; white-space: nowrap; }
)css";

}  // namespace rasm::report
