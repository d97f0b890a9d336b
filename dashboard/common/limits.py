"""Every limit on input, by name."""

REQUEST_BYTES = 32 * 1024 * 1024
# Spans carry images, and an exporter drops what is refused. Python's sends up to 64 MiB at once.
TRACES_REQUEST_BYTES = 128 * 1024 * 1024
RECORDS_A_REQUEST = 10_000
# The keys and values of a record, a row or a span. Parsed, each takes up to a hundred bytes.
VALUES_A_RECORD = 3_000_000
# How many values in a row of a file may be something else than a record.
NON_RECORDS_IN_A_ROW = 10_000
STUDENTS_A_BATCH = 256
NESTING_LEVELS = 64
LABEL_CHARACTERS = 200
TAGS_A_BATCH = 256
# With more, the blocks are stored and shown, but not analysed.
BLOCKS_A_BATCH = 256
DOMAINS_A_PROJECT = 1_000
SPANS_A_REQUEST = 10_000
SPANS_A_TRACE = 20_000
TRACES_A_BATCH = 1_000
MESSAGES_A_SPAN = 10_000
OTLP_FIELDS = 100_000
OTLP_VALUES = 1_000_000
OTLP_JSON_VALUES = 6_000_000
RESULTS_A_PAGE = 1_000
BUCKETS_A_TREND = 20_000
SEARCH_WORDS = 64
DATABASE_WAIT_SECONDS = 15
# How many batches a total or a trend counts one by one, under filters that rollups do not keep.
COUNTED_BATCHES = 50_000
# Of packed files, once unpacked: a workbook, a zipped log or Parquet file, and a part of those.
WORKBOOK_BYTES = 128 * 1024 * 1024
WORKBOOK_CELLS = 5_000_000
UNPACKED_BYTES = 2 * 1024 * 1024 * 1024
UNPACKED_PART_BYTES = 128 * 1024 * 1024
# A writer may put a thousand long answers on one page.
PARQUET_PAGE_BYTES = 256 * 1024 * 1024
PACKED_ROWS = 20_000_000
