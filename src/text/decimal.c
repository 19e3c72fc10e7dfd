#include "text/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* digits * 10^exponent */
typedef struct {
    int64_t digits;
    int exponent;
} Decimal;

/* Only digits are taken from the text, so the locale's decimal point does not matter. */
static Decimal shortest(double value) {
    char text[40];
    int count = DBL_DIG;
    for (;; count++) {
        snprintf(text, sizeof text, "%.*e", count - 1, value);
        if (count == DBL_DECIMAL_DIG || strtod(text, NULL) == value) {
            break;
        }
    }
    int64_t digits = 0;
    const char *at = text;
    for (; *at != 'e'; at++) {
        digits = *at >= '0' && *at <= '9' ? digits * 10 + (*at - '0') : digits;
    }
    Decimal decimal = {value < 0 ? -digits : digits, (int)strtol(at + 1, NULL, 10) - (count - 1)};
    for (; decimal.exponent < 0 && decimal.digits % 10 == 0; decimal.exponent++) {
        decimal.digits /= 10;
    }
    return decimal;
}

void decimal_write(Bytes *text, double value) {
    Decimal decimal = shortest(value);
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRId64, decimal.digits);
    int point = count + decimal.exponent;
    if (decimal.exponent <= 0 && point > (decimal.digits < 0)) {
        bytes_printf(text, "%.*s.%s", point, digits, decimal.exponent ? digits + point : "0");
    } else {
        bytes_printf(text, "%se%d", digits, decimal.exponent);
    }
}

double decimal_read_back(double value) {
    Decimal decimal = shortest(value);
    double scale = pow(10, abs(decimal.exponent));
    return decimal.exponent < 0 ? (double)decimal.digits / scale : (double)decimal.digits * scale;
}
