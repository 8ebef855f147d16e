<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 502, 503 or 504, after every safe retry. */
final class Unavailable extends Problem
{
}
