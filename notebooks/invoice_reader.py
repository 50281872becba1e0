"""Two versions of a rule-based invoice reader, for the extractor recipe. Neither needs a model."""

import re

import pypdfium2

AMOUNT = r"[$€£]?\d[\d.,]*\d"
NUMERIC_DATE = r"\d{4}-\d\d-\d\d|\d{1,2}[/.]\d{1,2}[/.]\d{2,4}"
WRITTEN_DATE = r"\d{1,2} [A-Z][a-z]+ \d{4}|[A-Z][a-z]+ \d{1,2}, \d{4}"


def text_of(file):
    """A text file's contents, or a PDF's text layer. A scan has none, and needs OCR or a model that can see."""
    if file.suffix != ".pdf":
        return file.read_text(encoding="utf-8")
    with pypdfium2.PdfDocument(file) as pdf:
        return "\n".join(line for page in pdf for line in page.get_textpage().get_text_range().splitlines())


def first(pattern, page):
    found = re.search(pattern, page, re.MULTILINE)
    return found[1] if found else None


def v1(text, files):
    """Takes the first thing on the page that looks like each field."""
    page = text_of(files[0])
    return {
        "vendor": first(r"^(.+)$", page),
        "date": first(f"({NUMERIC_DATE})", page),
        "total": first(rf"(?i)total\D*?({AMOUNT})", page),
        "tax_id": first(r"(?:VAT No|Tax ID)\W+(\S+)", page),
        "items": re.findall(r"^\d+ x (.+?) +\S+$", page, re.MULTILINE),
    }


def v2(text, files):
    """Also reads the names of months, skips the due date, and does not take a subtotal for the total."""
    page = text_of(files[0])
    return v1(text, files) | {
        "date": first(rf"^(?!.*\b[Dd]ue\b).*?({NUMERIC_DATE}|{WRITTEN_DATE})", page),
        "total": first(rf"(?i)^(?:total|amount due)\D*?({AMOUNT})", page),
    }
