/* schema.h - the files of sql/migrations and sql/code, built in by build-aux/embed-sql */
#ifndef SJOULE_SCHEMA_H
#define SJOULE_SCHEMA_H

enum { SQL_CODE = 0 };

struct sql_file {
    int version; /* of the schema that this migration belongs to, or SQL_CODE */
    const char *name;
    const char *sql;
};

/* In the order in which they run. A NULL name ends the list. */
extern const struct sql_file sql_files[];
extern const int schema_version;
extern const int code_revision;

#endif
