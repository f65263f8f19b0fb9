#!/bin/sh
# Stands in for a C compiler and an archiver where nothing is linked. It makes each output file, empty.
previous=
for word; do
    case $previous,$word in
    -o,* | *,*.a) : >"${word#-out:}" ;;
    *,-Fo*) : >"${word#-Fo}" ;;
    esac
    previous=$word
done
