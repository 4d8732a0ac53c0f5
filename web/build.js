// Usage: node build.js FOLDER
// Writes FOLDER/dashboard.html, with the packages in FOLDER/node_modules. The page is whole in itself, and its content
// security policy lets no script run but its own.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const source = fileURLToPath(new URL("src", import.meta.url));
const folder = resolve(process.argv[2]);
const require = createRequire(join(folder, "package.json"));
const esbuild = require("esbuild");

const { outputFiles, metafile } = esbuild.buildSync({
  entryPoints: [join(source, "main.tsx"), join(source, "styles/all.css")],
  // An alias is looked up from the working directory, so no other node_modules above the sources can stand in.
  absWorkingDir: folder,
  alias: Object.fromEntries(Object.keys(require("./package.json").dependencies).map((name) => [name, name])),
  outdir: folder,
  write: false,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: ["chrome100", "firefox102", "safari16"],
  jsx: "automatic",
  jsxImportSource: "preact",
  define: { "process.env.NODE_ENV": '"production"' },
});
const output = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;

// The licences of the bundled packages ask to travel with them.
function licences() {
  const roots = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []);
  return [...new Set(roots)].sort().flatMap((root) =>
    readdirSync(join(folder, root))
      .filter((name) => /^(licen[cs]e|notice)(\.\w+)?$/i.test(name))
      .map(
        (name) =>
          `${root.split("/").pop()}\n\n${readFileSync(join(folder, root, name), "utf8").replaceAll("--", "- ")}`,
      ),
  );
}

// Within a script, "<!--" would change how the page is parsed.
const script = output(".js").replaceAll("<!--", "<\\!--");
const parts = {
  hash: createHash("sha256").update(script).digest("base64"),
  style: output(".css"),
  script,
  licences: licences().join("\n"),
};
const page = readFileSync(join(source, "page.html"), "utf8").replace(/@(\w+)@/g, (_, name) => parts[name]);
writeFileSync(join(folder, "dashboard.html"), page);
