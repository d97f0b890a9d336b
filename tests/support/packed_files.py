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


def workbook(rows, more="", shared="", name="Results", **other_sheets):
    """The least that makes an .xlsx file. A row may be given as its XML."""

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'

    def row(values, n):
        cells = (cell(value, f"{chr(65 + at)}{n}") for at, value in enumerate(values))
        return values if isinstance(values, str) else f'<row r="{n}">{"".join(cells)}</row>'

    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationship Id="r{{}}" Type="{kinds}/{{}}" Target="{{}}"/>'.format
    links = "<Relationships>{}</Relationships>".format
    files, tabs, targets = {}, "", ""
    for number, (title, lines) in enumerate(({name: rows} | other_sheets).items(), 1):
        data = "".join(row(values, n) for n, values in enumerate(lines, 1))
        path = f"worksheets/sheet{number}.xml"
        files[f"xl/{path}"] = f"<worksheet><sheetData>{data}</sheetData>{more}</worksheet>"
        tabs += f'<sheet name="{title}" sheetId="{number}" r:id="r{number}"/>'
        targets += link(number, "worksheet", path)
    return zipped(
        {
            "_rels/.rels": links(link(1, "officeDocument", "xl/workbook.xml")),
            "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>{tabs}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": links(targets),
            "xl/sharedStrings.xml": f"<sst>{shared}</sst>",
            **files,
        }
    )
