"""Writes zip archives and workbooks."""

import io
import zipfile
from xml.sax.saxutils import escape


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(rows, more="", shared=""):
    """The least that makes an .xlsx file. A row may be given as its XML."""

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'

    def row(values, n):
        cells = (cell(value, f"{chr(65 + at)}{n}") for at, value in enumerate(values))
        return values if isinstance(values, str) else f'<row r="{n}">{"".join(cells)}</row>'

    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}/{}" Target="{}"/></Relationships>'.format
    data = "".join(row(values, n) for n, values in enumerate(rows, 1))
    data = f"<sheetData>{data}</sheetData>{more}"
    sheets = '<sheets><sheet name="Results" sheetId="1" r:id="r1"/></sheets>'
    return zipped(
        {
            "_rels/.rels": link(kinds, "officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}">{sheets}</workbook>',
            "xl/_rels/workbook.xml.rels": link(kinds, "worksheet", "worksheets/sheet1.xml"),
            "xl/sharedStrings.xml": f"<sst>{shared}</sst>",
            "xl/worksheets/sheet1.xml": f"<worksheet>{data}</worksheet>",
        }
    )
