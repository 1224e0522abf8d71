// Print the report of Khronos's validator on one .glb file, as JSON. `npm ci --prefix tools` installs it.
const { readFileSync } = require("node:fs");
const { validateBytes } = require("gltf-validator");

validateBytes(new Uint8Array(readFileSync(process.argv[2]))).then((report) => console.log(JSON.stringify(report)));
