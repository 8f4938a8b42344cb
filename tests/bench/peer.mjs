// The same job done with npm `sitemap`: node peer.mjs TABLE FOLDER
import { createWriteStream, mkdirSync, readFileSync } from "node:fs";
import { once } from "node:events";
import { finished } from "node:stream/promises";
import { SitemapAndIndexStream, SitemapStream } from "sitemap";

const ORIGIN = "https://example.com";
const [table, folder] = process.argv.slice(2);

const sets = new Map();
for (const line of readFileSync(table, "utf8").trimEnd().split("\n").slice(1)) {
  const [locale, path, key = path, lastmod, images] = line.split(",");
  if (!sets.has(key)) sets.set(key, []);
  const url = `${ORIGIN}/${locale}${path}`;
  sets.get(key).push({ lang: locale, url, lastmod, img: images?.split("|") });
}

mkdirSync(folder, { recursive: true });
const files = [];
const stream = new SitemapAndIndexStream({
  limit: 40000, // it counts only URLs, and more of these would pass the byte cap
  getSitemapStream(number) {
    const child = new SitemapStream({ xmlns: { xhtml: true, image: true } });
    files.push(child.pipe(createWriteStream(`${folder}/sitemap-${number}.xml`)));
    return [`${ORIGIN}/sitemap-${number}.xml`, child, files.at(-1)];
  },
});
files.push(stream.pipe(createWriteStream(`${folder}/sitemap.xml`)));

for (const versions of sets.values()) {
  const english = versions.find((version) => version.lang === "en");
  const links = versions.map(({ lang, url }) => ({ lang, url }));
  links.push({ lang: "x-default", url: english.url });
  for (const { url, lastmod, img } of versions) {
    if (!stream.write({ url, lastmod, links, img })) await once(stream, "drain");
  }
}
stream.end();
await finished(stream);
await Promise.all(files.map((file) => finished(file)));
