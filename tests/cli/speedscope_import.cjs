// Reads files with speedscope's own importer, and prints for each what it found, as a line of JSON:
// [{name, unit, stacks: [[names from the root, weight]]}].
'use strict';
const fs = require('node:fs');
const path = require('node:path');

// The package has only the bundled application. This runs it as far as the line that loads the
// importer, with a stand-in for the browser, and takes the importer from there.
function loadImporter() {
  const folder = path.join(require.resolve('speedscope/package.json'), '../dist/release');
  const name = fs.readdirSync(folder).find((file) => /^speedscope-.*\.js$/.test(file));
  const source = fs.readFileSync(path.join(folder, name), 'utf8');
  const [, module] = source.match(/\((\w+),\{importFromFileSystemDirectoryEntry:/);
  const loading = new RegExp(
    `var \\w+=Promise\\.resolve\\(\\)\\.then\\(\\(\\)=>(\\(\\w+\\(\\),${module}\\))\\);`);
  const anything = new Proxy(function () {}, {
    get(_, key) {
      if (key === Symbol.toPrimitive) return () => '';
      // Its protobuf library would take these for other libraries.
      return ['Long', 'dcodeIO'].includes(key) ? undefined : anything;
    },
    apply: () => anything,
    construct: () => anything,
  });
  const browser = ['window', 'document', 'navigator', 'matchMedia', 'console'];
  const body = source.replace(loading, 'return $1;').replace('(()=>{', 'return (()=>{');
  return new Function(...browser, body)(...browser.map(() => anything));
}

function stacksOf(profile) {
  const stacks = [];
  const names = [];
  profile.forEachCall((node) => names.push(node.frame.name), (node) => {
    if (!node.counted && node.getSelfWeight()) stacks.push([[...names], node.getSelfWeight()]);
    node.counted = true;
    names.pop();
  });
  return stacks;
}

async function main() {
  const importer = loadImporter();
  for (const file of process.argv.slice(2)) {
    const { buffer } = new Uint8Array(fs.readFileSync(file));
    const { profiles } = await importer.importProfilesFromArrayBuffer(file, buffer);
    console.log(JSON.stringify(profiles.map((profile) => (
      { name: profile.getName(), unit: profile.getWeightUnit(), stacks: stacksOf(profile) }))));
  }
}

main();
