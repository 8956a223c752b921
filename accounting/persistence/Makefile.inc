MODULES += persistence
libfeatures_a_SOURCES += %D%/module.c
