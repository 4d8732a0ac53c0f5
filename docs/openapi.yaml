openapi: 3.1.0
info: {title: trimtab, version: "1"}
paths: {}
