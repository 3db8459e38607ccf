/*
 * Zooming and searching, for when a browser shows the picture. Frames come depth first, each as
 * <g><title>NAME (DETAIL)</title><rect/><text/></g>, and names are only ever handled as text.
 */
#pragma once

// clang-format off
#define RT_SVG_SCRIPT \
    "const make = (parent, tag) =>\n" \
    "  parent.appendChild(document.createElementNS(parent.namespaceURI, tag));\n" \
    "const frames = [...document.getElementById('frames').children].map(group => {\n" \
    "  const [title, rect, text] = group.children;\n" \
    "  const [x, y, width] = ['x', 'y', 'width'].map(key => Number(rect.getAttribute(key)));\n" \
    "  const name = title.textContent.replace(/ \\((?:[^()]|\\([^()]*\\))*\\)$/, '');\n" \
    "  return {group, rect, text, name, x, y, width};\n" \
    "});\n" \
    "const [all] = frames;\n" \
    "function place(frame, x, width) {\n" \
    "  frame.rect.setAttribute('x', x);\n" \
    "  frame.rect.setAttribute('width', width);\n" \
    "  const room = Math.floor((width - 8) / 7.25), {name} = frame;\n" \
    "  const label = name.length <= room ? name : room < 5 ? '' : name.slice(0, room - 3) + '...';\n" \
    "  if (!label && !frame.text) return;\n" \
    "  frame.text ||= make(frame.group, 'text');\n" \
    "  frame.text.setAttribute('x', x + 4);\n" \
    "  frame.text.setAttribute('y', frame.y + 13);\n" \
    "  frame.text.textContent = label;\n" \
    "}\n" \
    "const holds = (outer, {x, y, width}) =>\n" \
    "  outer.y <= y && outer.x < x + width / 2 && x + width / 2 < outer.x + outer.width;\n" \
    "function zoom(to) {\n" \
    "  const scale = all.width / to.width;\n" \
    "  for (const frame of frames) {\n" \
    "    const inner = holds(to, frame), outer = !inner && holds(frame, to);\n" \
    "    frame.group.style.display = inner || outer ? '' : 'none';\n" \
    "    frame.group.classList.toggle('outer', outer);\n" \
    "    if (inner) place(frame, all.x + (frame.x - to.x) * scale, frame.width * scale);\n" \
    "    if (outer) place(frame, all.x, all.width);\n" \
    "  }\n" \
    "}\n" \
    "const control = make(document.documentElement, 'text');\n" \
    "for (const [key, value] of Object.entries({id: 'search', class: 'note', 'text-anchor': 'end',\n" \
    "  x: all.x + all.width, y: 26, cursor: 'pointer'})) control.setAttribute(key, value);\n" \
    "function search(word) {\n" \
    "  let matched = 0, last;\n" \
    "  for (const frame of frames) {\n" \
    "    const match = Boolean(word) && frame !== all && frame.name.includes(word);\n" \
    "    frame.group.classList.toggle('match', match);\n" \
    "    if (match && !(last && holds(last, frame))) matched += (last = frame).width;\n" \
    "  }\n" \
    "  control.textContent = word ? `${word}: ${(100 * matched / all.width).toFixed(1)}%`\n" \
    "    : 'click to zoom, / to search, Esc to reset';\n" \
    "}\n" \
    "control.onclick = () => search(prompt('Search for'));\n" \
    "for (const frame of frames) frame.group.onclick = () => zoom(frame);\n" \
    "all.group.parentNode.style.cursor = 'pointer';\n" \
    "addEventListener('keydown', event => {\n" \
    "  if (event.key === 'Escape') { zoom(all); search(''); }\n" \
    "  if (event.key === '/') { event.preventDefault(); control.onclick(); }\n" \
    "});\n" \
    "search('');\n"
// clang-format on
