"""Small three-locale sites for real generators, each built as the user's `after` task."""

import shutil

from harness import ORIGIN, program

HUGO_CONFIG = """
baseURL = "https://example.com/"
defaultContentLanguage = "en"
enableRobotsTXT = true
disableKinds = ["taxonomy", "term", "RSS"]
"""
HUGO_HOSTS = {"en": ORIGIN, "de": "https://example.de", "fr": "https://example.fr"}
HUGO_BASE = """<!doctype html>
<html lang="{{ .Language.Lang }}">
<head>
  <meta charset="utf-8">
  <title>{{ .Title }}</title>
  <link rel="canonical" href="{{ .Permalink }}">
  {{ if .Params.noindex }}<meta name="robots" content="noindex">{{ end }}
  {{ range .AllTranslations }}
  <link rel="alternate" hreflang="{{ .Language.Lang }}" href="{{ .Permalink }}">
  {{ end }}
</head>
<body>
  <header>Window Box</header>
  <nav>{{ range .Site.RegularPages }}<a href="{{ .RelPermalink }}">{{ .Title }}</a> {{ end }}</nav>
  <div>
    <h1>{{ .Title }}</h1>
    {{ .Content }}
    {{ block "list" . }}{{ end }}
  </div>
  <footer>FOOTER</footer>
</body>
</html>
"""
HUGO_LIST = (
    '{{ define "list" }}<ul>{{ range .RegularPages }}\n<li>{{ .Title }}</li>{{ end }}</ul>{{ end }}'
)

MKDOCS_CONFIG = """
site_name: Window Box
site_url: https://example.com/
copyright: FOOTER
theme: {name: material, font: false, features: [navigation.footer]}
markdown_extensions: [{toc: {permalink: true}}]
plugins:
  - redirects: {redirect_maps: {old.md: about.md}}
  - i18n:
      fallback_to_default: false
      languages:
        - {locale: en, name: English, default: true}
        - {locale: de, name: Deutsch}
        - {locale: fr, name: Francais}
"""
MKDOCS_OVERRIDE = """{% extends "base.html" %}
{% block extrahead %}
{% if page and page.meta.noindex %}<meta name="robots" content="noindex">{% endif %}
{% endblock %}
"""

TEXT = "Herbs *want*  `light`,\nand [water](/).\n\n- basil\n- **mint**\n\n    x  = 1\n"


def markdown(title, front=""):
    return f"---\ntitle: {title}\n{front}\n---\n{TEXT}"


def hugo(project, multihost=False):
    shutil.rmtree(project.root)
    tables = (
        f"[languages.{code}]\n" + f'baseURL = "{url}/"\n' * multihost
        for code, url in HUGO_HOSTS.items()
    )
    files = {
        "hugo.toml": HUGO_CONFIG + "".join(tables),
        "layouts/_default/baseof.html": HUGO_BASE,
        "layouts/_default/single.html": '{{ define "list" }} {{ end }}',
        "layouts/_default/list.html": HUGO_LIST,
        "layouts/404.html": "<!doctype html><title>Not found</title>",
        "content/about.md": markdown("About", "aliases: [/old/]"),
        "content/about.de.md": markdown("Wir", "slug: über-uns"),
        "content/about.fr.md": markdown("Nous"),
        "content/blog/café.md": markdown("Coffee"),
        "content/blog/café.de.md": markdown("Kaffee"),
        "content/secret.md": markdown("Secret", "noindex: true"),
    }
    for name, text in files.items():
        project.write(name, text)
    return [program("hugo"), "--quiet", "--destination", "site"]


def mkdocs(project):
    shutil.rmtree(project.root)
    files = {
        "mkdocs.yml": MKDOCS_CONFIG.replace("font: false", "font: false, custom_dir: overrides"),
        "overrides/main.html": MKDOCS_OVERRIDE,
        "docs/secret.md": markdown("Secret", "noindex: true"),
    }
    for name in (
        "index",
        "index.de",
        "index.fr",
        "about",
        "about.de",
        "about.fr",
        "café",
        "café.de",
    ):
        files[f"docs/{name}.md"] = markdown(name)
    for name, text in files.items():
        project.write(name, text)
    return [program("mkdocs"), "build", "--quiet"]


def adopt(project, command):
    """What a new user does: build, run `init`, and name the generator in `after`."""
    project.run(*command)
    project.init()
    generate_with(project, command)


def generate_with(project, command):
    project.dodo(f"def task_pages(): return {{'actions': [{command!r}]}}", ", after=['pages']")


def replace_in(project, name, old, new):
    text = (project / name).read_text()
    assert old in text
    project.write(name, text.replace(old, new))


DJANGO = {
    "mysite/settings.py": """
SECRET_KEY = "test"
ALLOWED_HOSTS = ["example.com"]
INSTALLED_APPS = ["shop"]
ROOT_URLCONF = "mysite.urls"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}}
MIDDLEWARE = ["django.middleware.locale.LocaleMiddleware"]
LANGUAGE_CODE, LANGUAGES, LOCALE_PATHS = "en", [("en", "English"), ("de", "Deutsch")], ["locale"]
""",
    "mysite/urls.py": """
from django.conf.urls.i18n import i18n_patterns
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils.translation import gettext_lazy as _
from shop.models import Product

def view(request, slug=None):
    if slug:
        get_object_or_404(Product, **{f"slug_{request.LANGUAGE_CODE}": slug})
    return HttpResponse("<!doctype html><title>Shop</title>Tea")

urlpatterns = i18n_patterns(
    path("", view, name="home"),
    path(_("about/"), view, name="about"),
    path(_("products/<str:slug>/"), view, name="product"),
    prefix_default_language=False,
)
""",
    "shop/models.py": """
from django.db import models

class Product(models.Model):
    slug_en, slug_de = models.TextField(), models.TextField()
    updated = models.DateTimeField(auto_now=True)
""",
    "shop/__init__.py": "",
    "de.po": 'msgid "about/"\nmsgstr "wir/"\n\nmsgid "products/<str:slug>/"\n'
    'msgstr "produkte/<str:slug>/"\n',
    "locale/de/LC_MESSAGES/.keep": "",
}


def django(project):
    for name, text in DJANGO.items():
        project.write(name, text)
    project.run(program("msgfmt"), "de.po", "-o", "locale/de/LC_MESSAGES/django.mo")
    options = "--settings", "mysite.settings", "--pythonpath", "."
    project.run(program("django-admin"), "migrate", "--run-syncdb", *options)
    slugs = [("green-tea", "grüner-tee"), ("pot", "kanne")]
    fill = f"for en, de in {slugs}: Product.objects.create(slug_en=en, slug_de=de)"
    project.run(program("django-admin"), "shell", "-c", fill, *options)
